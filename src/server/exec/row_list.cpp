#include "server/exec/row_list.h"

#include <algorithm>

#include "columns/chunk.h"

namespace offload {
namespace {

// Kernels number rows and place texts with 32 bits.
constexpr size_t kMaxCount = size_t{1} << 31;

}  // namespace

void RowList::reserve(Lane& lane, uint64_t rows, uint64_t heap_bytes) {
  if (rows > std::min(kMaxCount, max_rows()) ||
      heap_bytes + kTextSlack > std::min(kMaxCount, max_bytes_))
    throw TooLarge{};
  reserve(lane, rows_memory_, rows_ * row_bytes(), rows * row_bytes());
  reserve(lane, heap_memory_, heap_bytes_, heap_bytes + kTextSlack);
}

void RowList::reserve(Lane& lane, Scratch& memory, size_t used, size_t wanted) {
  if (memory && memory->bytes >= wanted) return;
  const Scratch larger = pool_.take(wanted);
  if (memory) lane.copy(lane.use(memory), 0, lane.use(larger), 0, used);
  memory = larger;
}

// A launch stops soon after it overflows, so its counts are only a lower bound.
void RowList::grow_past(Lane& lane, const OutputHeader& header) {
  const SinkTarget now = target();
  const auto grown = [](uint64_t wanted, uint64_t room, uint64_t most) {
    return wanted <= room ? 0 : std::max(wanted, std::min(4 * room, most));
  };
  reserve(lane, grown(header.rows, now.slots, std::min(kMaxCount, max_rows())),
          grown(header.heap_bytes, now.heap_size, std::min(kMaxCount, max_bytes_) - kTextSlack));
}

SinkTarget RowList::target() const {
  return {.words = buffer(),
          .slots = static_cast<uint32_t>(std::min(kMaxCount, rows_memory_->bytes / row_bytes())),
          .heap = heap(),
          .heap_size = static_cast<uint32_t>(heap_memory_->bytes - kTextSlack),
          .header = {.rows = rows_, .heap_bytes = heap_bytes_}};
}

std::vector<uint64_t> RowList::read(Lane& lane) const {
  std::vector<uint64_t> words(rows_ * words_);
  if (!words.empty()) lane.read(buffer(), 0, std::as_writable_bytes(std::span(words)));
  return words;
}

std::string RowList::read_heap(Lane& lane) const {
  std::string bytes(heap_bytes_, '\0');
  if (!bytes.empty()) lane.read(heap(), 0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace offload
