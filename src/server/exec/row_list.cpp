#include "server/exec/row_list.h"

#include <algorithm>
#include <bit>

#include "columns/chunk.h"

namespace offload {
namespace {

// Kernels number rows and place texts with 32 bits.
constexpr size_t kMaxCount = size_t{1} << 31;

}  // namespace

// A text key is read where it lies among the words, so those need slack too.
uint64_t RowList::max_rows() const {
  return std::min(kMaxCount, (pool_.largest() - kTextSlack) / row_bytes());
}

uint64_t RowList::max_heap_bytes() const {
  return std::min(kMaxCount, pool_.largest()) - kTextSlack;
}

void RowList::reserve(CommandQueue& queue, uint64_t rows, uint64_t heap_bytes) {
  if (rows > max_rows() || heap_bytes > max_heap_bytes()) throw TooLarge{};
  const bool is_new = !rows_memory_;
  reserve(queue, rows_memory_, rows_ * row_bytes(),
          std::max(rows, rows_) * row_bytes() + kTextSlack);
  reserve(queue, heap_memory_, heap_bytes_, heap_bytes + kTextSlack);
  if (!is_new) return;
  const std::vector<int64_t> nulls(words_, kNullCell);
  queue.write(queue.use(rows_memory_), 0, std::as_bytes(std::span(nulls)));
}

void RowList::append(CommandQueue& queue, Rows more, const WordSet& texts) {
  const uint64_t rows = rows_ + more.words.size() / words_;
  const uint64_t heap_bytes = heap_bytes_ + align_chunk(more.heap.size());
  reserve(queue, rows, heap_bytes);
  for (size_t at = 0; at < more.words.size(); ++at) {
    if (texts[at % words_] && !is_marker(more.words[at])) more.words[at] += heap_bytes_ << 32;
  }
  if (rows > rows_)
    queue.write(queue.use(rows_memory_), rows_ * row_bytes(), std::as_bytes(std::span(more.words)));
  if (!more.heap.empty())
    queue.write(queue.use(heap_memory_), heap_bytes_, std::as_bytes(std::span(more.heap)));
  resize(rows, heap_bytes);
}

void RowList::reserve(CommandQueue& queue, Scratch& memory, size_t used, size_t wanted) {
  if (memory && memory->bytes >= wanted) return;
  const Scratch larger = pool_.take(wanted);
  if (memory) queue.copy(queue.use(memory), 0, queue.use(larger), 0, used);
  memory = larger;
}

// A launch stops soon after it overflows, so its counts are only a lower bound.
void RowList::grow_past(CommandQueue& queue, const OutputHeader& header) {
  const SinkTarget now = target();
  const auto grown = [](uint64_t wanted, uint64_t room, uint64_t most) {
    return wanted <= room ? 0 : std::max(wanted, std::min(8 * room, most));
  };
  reserve(queue, grown(header.rows, now.capacity, max_rows()),
          grown(header.heap_bytes, now.heap_size, max_heap_bytes()));
}

void RowList::drop_unused_texts(CommandQueue& queue, const Library& library, const WordSet& texts) {
  const Scratch packed = pool_.take(heap_bytes_ + kTextSlack);
  queue.run(library.program, "gather_rows", library.grid_for(rows_), queue.start_output({}),
            buffer(), heap(), words_, std::bit_cast<cl_ulong2>(halves_of(texts)), cl::Buffer(),
            cl_uint{0}, static_cast<cl_uint>(rows_), buffer(), queue.use(packed),
            static_cast<cl_uint>(heap_bytes_));
  const uint64_t used = queue.read_output().heap_bytes;
  // Several rows have had one text. Some cells have changed by now, so the list is lost.
  if (used > heap_bytes_) throw TooLarge{};
  heap_memory_ = packed;
  heap_bytes_ = used;
}

SinkTarget RowList::target() const {
  return {.words = buffer(),
          .capacity = static_cast<uint32_t>(
              std::min(kMaxCount, (rows_memory_->bytes - kTextSlack) / row_bytes())),
          .heap = heap(),
          .heap_size = static_cast<uint32_t>(heap_memory_->bytes - kTextSlack),
          .header = {.rows = rows_, .heap_bytes = heap_bytes_}};
}

std::vector<int64_t> RowList::read(CommandQueue& queue) const {
  std::vector<int64_t> words((rows_ - 1) * words_);
  if (!words.empty()) queue.read(buffer(), row_bytes(), std::as_writable_bytes(std::span(words)));
  return words;
}

std::string RowList::read_heap(CommandQueue& queue) const {
  std::string bytes(heap_bytes_, '\0');
  if (!bytes.empty()) queue.read(heap(), 0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace offload
