#pragma once

#include <array>
#include <span>

#include "pg/compat/base.h"
#include "protocol/residency_messages.h"

extern "C" {
#include <access/htup_details.h>
#include <storage/bufmgr.h>
#include <utils/rel.h>
#include <utils/snapshot.h>
}

namespace offload {

// A table as one scan sees it.
struct HeapScan {
  Relation relation = nullptr;
  Snapshot snapshot = nullptr;
  BlockNumber blocks = 0;               // pages added later hold nothing that the snapshot sees
  BufferAccessStrategy ring = nullptr;  // the ring keeps a large table from flooding shared buffers

  // Takes the predicate lock, and only then measures the table.
  static HeapScan begin(Relation relation, Snapshot snapshot);
  // Makes a scan for reading the visibility map and LSNs, and no tuple.
  static HeapScan for_looking(Relation relation);
};

// A pinned page, whose visible tuples stay in place for as long as the pin lasts.
struct VisiblePage {
  BlockNumber block;
  const char* contents;
  std::span<const OffsetNumber> offsets;
  PageStamp stamp;            // the stamp has no LSN unless the page may be kept
  const char* next_contents;  // the contents of the page to be read next, for prefetching
};

// Reads a list of blocks, deciding visibility a page at a time. It lives on the stack, so that
// its pins are gone before an abort looks for them.
class PageReader {
 public:
  // Pages that are to be kept get a stamp, for which the reader needs the snapshot's xmax in 64
  // bits.
  PageReader(const HeapScan& scan, std::span<const BlockNumber> blocks, uint64_t stamping_xmax = 0)
      : scan_(scan), blocks_(blocks), stamping_xmax_(stamping_xmax) {}
  PageReader(const PageReader&) = delete;
  PageReader& operator=(const PageReader&) = delete;
  ~PageReader();

  // Returns null after the last block. The page is valid until the next call.
  const VisiblePage* next();

 private:
  Buffer pin(size_t index);
  Buffer read(size_t index);
  void read_next();
  size_t find_visible(Buffer buffer, BlockNumber block);
  PageStamp stamp_of(Buffer buffer, BlockNumber block);

  const HeapScan& scan_;
  std::span<const BlockNumber> blocks_;
  uint64_t stamping_xmax_;
  size_t index_ = 0;
  size_t prefetched_ = 0;
  bool has_missed_ = false;
  bool reads_from_disk_ = false;
  bool is_in_order_ = false;  // the last page's buffer came soon after that of the page before
  Buffer last_ = InvalidBuffer;
  Buffer current_ = InvalidBuffer;
  Buffer upcoming_ = InvalidBuffer;
  Buffer map_ = InvalidBuffer;
  VisiblePage page_{};
  std::array<OffsetNumber, MaxHeapTuplesPerPage> offsets_{};
};

}  // namespace offload
