#pragma once

#include "server/exec/launch.h"

namespace offload {

// Rows of words on a device, and the bytes of their texts; see kernels/operators/rows.cl.
class RowList {
 public:
  // Growing past `max_bytes` of either throws TooLarge.
  RowList(ScratchPool& pool, uint32_t words, size_t max_bytes)
      : pool_(pool), words_(words), max_bytes_(max_bytes) {}

  // Keeps what is there.
  void reserve(Lane& lane, uint64_t rows, uint64_t heap_bytes = 0);
  // For a launch that overflowed with these counts.
  void grow_past(Lane& lane, const OutputHeader& header);
  [[nodiscard]] SinkTarget target() const;

  [[nodiscard]] std::vector<uint64_t> read(Lane& lane) const;
  [[nodiscard]] std::string read_heap(Lane& lane) const;

  void resize(uint64_t rows, uint64_t heap_bytes = 0) {
    rows_ = rows;
    heap_bytes_ = heap_bytes;
  }

  [[nodiscard]] uint64_t rows() const { return rows_; }
  [[nodiscard]] size_t bytes() const { return rows_ * row_bytes() + heap_bytes_; }
  [[nodiscard]] size_t row_bytes() const { return words_ * sizeof(uint64_t); }
  [[nodiscard]] uint64_t max_rows() const { return max_bytes_ / row_bytes(); }
  [[nodiscard]] const cl::Buffer& buffer() const { return rows_memory_->buffer; }
  [[nodiscard]] const cl::Buffer& heap() const { return heap_memory_->buffer; }

 private:
  void reserve(Lane& lane, Scratch& memory, size_t used, size_t wanted);

  ScratchPool& pool_;
  uint32_t words_;
  size_t max_bytes_;
  Scratch rows_memory_;
  Scratch heap_memory_;
  uint64_t rows_ = 0;
  uint64_t heap_bytes_ = 0;
};

}  // namespace offload
