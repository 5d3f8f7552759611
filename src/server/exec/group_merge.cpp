#include "server/exec/group_merge.h"

#include <bit>

#include "server/exec/hash_seed.h"

namespace offload {
namespace {

cl_ulong8 word_sets_of(const RowLayout& layout) {
  return std::bit_cast<cl_ulong8>(
      std::array{halves_of(layout.texts), halves_of(layout.contests.all),
                 halves_of(layout.contests.minima), halves_of(layout.contests.collated)});
}

std::vector<uint32_t> tied_rows(CommandQueue& queue, const Scratch& fates, uint32_t count) {
  std::vector<uint8_t> read(count);
  queue.read(fates->buffer, 1, std::as_writable_bytes(std::span(read)));
  std::vector<uint32_t> numbers;
  for (uint32_t row = 0; row < count; ++row) {
    if (read[row] == kernel::ROW_TIES) numbers.push_back(row + 1);
  }
  return numbers;
}

}  // namespace

void merge_equal_groups(Device& device, CommandQueue& queue, RowList& list, const RowLayout& layout,
                        const TakeTies& take_ties) {
  const Library& library = device.programs().library();
  const cl_uint count = list.rows() - 1;
  const auto run = [&](const char* kernel, const auto&... arguments) {
    queue.run(library.program, kernel, library.grid_for(count), arguments...);
  };
  const cl_uint slots = 2 * count;
  const size_t index_bytes = slots * sizeof(cl_uint);
  const Scratch index = device.scratch().take(index_bytes);
  const Scratch fates = device.scratch().take(list.rows());
  queue.clear(index, index_bytes);

  const GroupShape shape = layout.shape;
  run("merge_equal_groups", queue.start_output({}), list.buffer(), list.heap(), count,
      ends_of(shape), word_sets_of(layout), cl_ulong{hash_seed()}, index->buffer, slots,
      queue.use(fates), cl_uint{take_ties != nullptr});
  if (take_ties) {
    const OutputHeader merged = queue.read_output();
    if (merged.flagged != 0) take_ties(tied_rows(queue, fates, count));
    queue.start_output(merged);
  }
  // The index's memory now serves for the holes.
  run("list_holes", queue.output(), fates->buffer, index->buffer);
  run("fill_holes", queue.output(), fates->buffer, index->buffer, list.buffer(), count,
      shape.words);
  const OutputHeader header = queue.read_output();
  if (header.overflow != 0) throw TooLarge{};
  list.resize(1 + header.rows, list.heap_bytes());
}

}  // namespace offload
