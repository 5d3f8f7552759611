#pragma once

#include "protocol/messages.h"
#include "server/compile/programs.h"
#include "server/exec/launch.h"

namespace offload {

// Returns where a row's keys, sums and words end, as the library's kernels take it.
inline cl_uint4 ends_of(const GroupShape& shape) { return {{shape.keys, shape.sums, shape.words}}; }

// Rows of words on a device, and the bytes of their texts; see kernels/operators/rows.cl. Its
// counts include row 0.
class RowList {
 public:
  struct Room {
    uint64_t rows;
    uint64_t heap_bytes;
  };

  RowList(ScratchPool& pool, uint32_t words) : pool_(pool), words_(words) {}

  // Keeps what is there. The first call writes row 0.
  void reserve(CommandQueue& queue, uint64_t rows, uint64_t heap_bytes = 0);
  // Makes room for the least, and for as much more of what is wanted as there is memory for.
  void reserve_toward(CommandQueue& queue, Room wanted, Room least = {});
  // Makes room after a launch that overflowed with these counts.
  void grow_past(CommandQueue& queue, const OutputHeader& header);
  // The cells of the words in `texts` are moved along with the heap.
  void append(CommandQueue& queue, Rows more, const WordSet& texts);
  void drop_unused_texts(CommandQueue& queue, const Library& library, const WordSet& texts);
  void resize(uint64_t rows, uint64_t heap_bytes) {
    rows_ = rows;
    heap_bytes_ = heap_bytes;
  }

  [[nodiscard]] SinkTarget target() const;
  // Returns the words of all rows but row 0.
  [[nodiscard]] std::vector<int64_t> read(CommandQueue& queue) const;
  [[nodiscard]] std::string read_heap(CommandQueue& queue) const;

  [[nodiscard]] uint64_t rows() const { return rows_; }
  [[nodiscard]] uint64_t heap_bytes() const { return heap_bytes_; }
  [[nodiscard]] size_t bytes() const { return rows_ * row_bytes() + heap_bytes_; }
  [[nodiscard]] size_t held_bytes() const {
    return rows_memory_ ? rows_memory_->bytes + heap_memory_->bytes : 0;
  }
  [[nodiscard]] size_t row_bytes() const { return words_ * sizeof(uint64_t); }
  [[nodiscard]] uint64_t max_rows() const;
  [[nodiscard]] uint64_t max_heap_bytes() const;
  [[nodiscard]] const cl::Buffer& buffer() const { return rows_memory_->buffer; }
  [[nodiscard]] const cl::Buffer& heap() const { return heap_memory_->buffer; }

 private:
  ScratchPool& pool_;
  uint32_t words_;
  Scratch rows_memory_;
  Scratch heap_memory_;
  uint64_t rows_ = 1;
  uint64_t heap_bytes_ = 0;
};

}  // namespace offload
