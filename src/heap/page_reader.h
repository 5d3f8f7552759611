#pragma once

#include <array>
#include <span>

#include "postgres/base.h"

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
  BufferAccessStrategy ring = nullptr;  // keeps a large table from flooding shared buffers

  // Takes the predicate lock and counts the scan, as a sequential scan's start does.
  static HeapScan begin(Relation relation, Snapshot snapshot, BlockNumber blocks);
};

// A pinned page, whose visible tuples stay in place for as long as the pin lasts.
struct VisiblePage {
  BlockNumber block;
  const char* contents;
  std::span<const OffsetNumber> offsets;
  const char* next_contents;  // of the page to be read next, for prefetching
};

// Reads a list of blocks, deciding visibility a page at a time. It lives on the stack, so that
// its pins are gone before an abort looks for them.
class PageReader {
 public:
  PageReader(const HeapScan& scan, std::span<const BlockNumber> blocks)
      : scan_(scan), blocks_(blocks) {}
  PageReader(const PageReader&) = delete;
  PageReader& operator=(const PageReader&) = delete;
  ~PageReader();

  // Null after the last block. The page is valid until the next call.
  const VisiblePage* next();

 private:
  Buffer pin(size_t index);
  void read_next();
  size_t find_visible(Buffer buffer, BlockNumber block);

  const HeapScan& scan_;
  std::span<const BlockNumber> blocks_;
  size_t index_ = 0;
  size_t prefetched_ = 0;
  bool reads_from_disk_ = false;
  Buffer current_ = InvalidBuffer;
  Buffer upcoming_ = InvalidBuffer;
  VisiblePage page_{};
  std::array<OffsetNumber, MaxHeapTuplesPerPage> offsets_{};
};

}  // namespace offload
