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
  const auto at_least = [&](const Scratch& memory, size_t bytes) {
    return memory && memory->bytes >= bytes + kTextSlack ? memory : pool_.take(bytes + kTextSlack);
  };
  const auto move = [&](Scratch& memory, const Scratch& larger, size_t used) {
    if (memory && memory != larger) queue.copy(queue.use(memory), 0, queue.use(larger), 0, used);
    memory = larger;
  };
  const Scratch for_rows = at_least(rows_memory_, std::max(rows, rows_) * row_bytes());
  move(heap_memory_, at_least(heap_memory_, heap_bytes), heap_bytes_);
  move(rows_memory_, for_rows, rows_ * row_bytes());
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

// What is only wanted leaves half of the free memory, since more is needed to use the rows.
void RowList::reserve_toward(CommandQueue& queue, Room wanted, Room least) {
  wanted = {std::min(wanted.rows, max_rows()), std::min(wanted.heap_bytes, max_heap_bytes())};
  for (; wanted.rows > std::max(least.rows, rows_) ||
         wanted.heap_bytes > std::max(least.heap_bytes, heap_bytes_);
       wanted = {wanted.rows * 3 / 4, wanted.heap_bytes * 3 / 4}) {
    const Room room{std::max(wanted.rows, least.rows),
                    std::max(wanted.heap_bytes, least.heap_bytes)};
    const auto more = [](const Scratch& memory, size_t bytes) {
      return memory && memory->bytes > bytes ? 0 : bytes;
    };
    if (more(rows_memory_, room.rows * row_bytes()) + more(heap_memory_, room.heap_bytes) >
        pool_.available() / 2)
      continue;
    try {
      return reserve(queue, room.rows, room.heap_bytes);
    } catch (const TooLarge&) {
      // Others have taken some of the memory meanwhile.
    }
  }
  reserve(queue, least.rows, least.heap_bytes);
}

// A launch stops soon after it overflows, so its counts are only a lower bound.
void RowList::grow_past(CommandQueue& queue, const OutputHeader& header) {
  const SinkTarget now = target();
  const auto grown = [](uint64_t needed, uint64_t room, uint64_t to) {
    return needed <= room ? 0 : std::max(needed, to);
  };
  reserve_toward(queue,
                 {grown(header.rows, now.capacity, uint64_t{8} * now.capacity),
                  grown(header.heap_bytes, now.heap_size, uint64_t{8} * now.heap_size)},
                 {grown(header.rows, now.capacity, now.capacity + now.capacity / 4),
                  grown(header.heap_bytes, now.heap_size, now.heap_size + now.heap_size / 4)});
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
