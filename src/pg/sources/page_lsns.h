#pragma once

#include "pg/sources/page_reader.h"

extern "C" {
#include <storage/fd.h>
}

namespace offload {

// Reading a whole page into shared buffers for its first eight bytes takes longer than scanning it.
class LsnReader {
 public:
  explicit LsnReader(const HeapScan& scan) : scan_(scan) {}
  LsnReader(const LsnReader&) = delete;
  LsnReader& operator=(const LsnReader&) = delete;
  ~LsnReader() { close(); }

  // Returns an invalid LSN if the page's cannot be had. Raises PostgreSQL's errors.
  XLogRecPtr read(BlockNumber block);

 private:
  [[nodiscard]] Buffer look_up(BlockNumber block) const;
  [[nodiscard]] XLogRecPtr from_buffer(BlockNumber block, Buffer buffer) const;
  XLogRecPtr from_file(BlockNumber block);
  void close();

  const HeapScan& scan_;
  File file_ = -1;
  BlockNumber file_number_ = InvalidBlockNumber;
};

}  // namespace offload
