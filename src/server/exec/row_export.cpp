#include "server/exec/row_export.h"

#include <algorithm>

#include "server/service/require.h"

namespace offload {
namespace {

// Sending this many unused bytes takes as long as a launch that leaves them out.
constexpr size_t kFewUnusedBytes = size_t{32} << 10;

}  // namespace

Rows RowExport::after(uint64_t skipped, size_t bytes) {
  require(skipped <= relation_.size(), "The relation has no such rows.");
  const uint64_t left = relation_.size() - skipped;
  if (!relation_.order().empty())
    return first_rows(relation_.order().subspan(skipped), 0, left, bytes);
  const RowList& list = relation_.list();
  if (skipped == 0 && list.bytes() <= std::min(bytes, relation_.used_bytes() + kFewUnusedBytes))
    return with_row_ids({list.read(queue_), list.read_heap(queue_)});
  return first_rows({}, skipped + 1, left, bytes);
}

Rows RowExport::first_of(std::span<const uint32_t> numbers) {
  return first_rows(numbers, 0, numbers.size(), kReplyBytes);
}

std::optional<Rows> RowExport::all_of(std::span<const uint32_t> numbers, size_t heap_bytes) {
  return gather(numbers, 0, numbers.size(), heap_bytes);
}

Rows RowExport::first_rows(std::span<const uint32_t> numbers, uint32_t first, uint64_t count,
                           size_t bytes) {
  uint32_t taken = std::min(
      count, std::max<uint64_t>(1, bytes * relation_.list().rows() / relation_.used_bytes()));
  for (size_t heap_bytes = 2 * kReplyBytes;;) {
    if (std::optional<Rows> rows = gather(numbers, first, taken, heap_bytes)) {
      rows->left = count - taken;
      return std::move(*rows);
    }
    if (taken == 1) heap_bytes *= 2;
    taken = (taken + 1) / 2;
  }
}

std::optional<Rows> RowExport::gather(std::span<const uint32_t> numbers, uint32_t first,
                                      uint32_t count, size_t heap_bytes) {
  if (count == 0) return Rows{};
  const RowList& list = relation_.list();
  const RowLayout& layout = relation_.layout();
  ScratchPool& pool = device_.scratch();
  const Scratch copies = pool.take(count * list.row_bytes());
  const Scratch heap = pool.take(layout.texts.any() ? heap_bytes : 0);
  const Scratch entries = pool.take(numbers.empty() ? 0 : count * sizeof(uint32_t));
  if (!numbers.empty()) queue_.write(entries->buffer, 0, std::as_bytes(numbers.first(count)));

  const Library& library = device_.programs().library();
  queue_.run(library.program, "gather_rows", library.grid_for(count), queue_.start_output({}),
             list.buffer(), list.heap(), layout.words(),
             std::bit_cast<cl_ulong2>(halves_of(layout.texts)),
             numbers.empty() ? cl::Buffer() : entries->buffer, first, count, copies->buffer,
             heap->buffer, static_cast<cl_uint>(heap_bytes));
  const uint64_t used = layout.texts.any() ? queue_.read_output().heap_bytes : 0;
  if (used > heap_bytes) return std::nullopt;

  Rows rows{std::vector<int64_t>(size_t{count} * layout.words()), std::string(used, '\0')};
  queue_.read(copies->buffer, 0, std::as_writable_bytes(std::span(rows.words)));
  queue_.read(heap->buffer, 0, std::as_writable_bytes(std::span(rows.heap)));
  return with_row_ids(std::move(rows));
}

Rows RowExport::with_row_ids(Rows rows) const {
  const RowLayout& layout = relation_.layout();
  for (uint32_t word = 0; word < layout.words(); ++word) {
    if (!layout.row_ids[word]) continue;
    for (size_t at = word; at < rows.words.size(); at += layout.words()) {
      int64_t& id = rows.words[at];
      if (id >= kBatchRowTag)
        id = locate_row((id - kBatchRowTag) >> 32, static_cast<uint32_t>(id), batches_);
    }
  }
  return rows;
}

}  // namespace offload
