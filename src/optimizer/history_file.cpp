#include "optimizer/history_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <memory>
#include <tuple>

namespace offload {
namespace {

// Raise this number when the meaning of an entry's bytes changes.
constexpr uint64_t kHistoryFormat = 3;
constexpr size_t kSlotBytes = 1024;
constexpr size_t kBucketSlots = 4;
constexpr off_t kBucketBytes = kSlotBytes * kBucketSlots;

struct alignas(kSlotBytes) Slot {
  HistoryFile::Entry entry;
  uint64_t checksum = 0;

  [[nodiscard]] uint64_t hash() const {
    return XXH3_64bits_withSeed(&entry, sizeof entry, kHistoryFormat);
  }
  [[nodiscard]] bool is_valid() const { return checksum != 0 && checksum == hash(); }
  [[nodiscard]] bool has(const ShapeKey& key) const { return entry.key == key && is_valid(); }
};
static_assert(sizeof(Slot) == kSlotBytes && std::is_trivially_copyable_v<Slot>);
using Bucket = std::array<Slot, kBucketSlots>;

// The epoch comes before the buckets.
off_t offset_of(size_t bucket) { return static_cast<off_t>(1 + bucket) * kBucketBytes; }
off_t offset_of(const ShapeKey& key) {
  return offset_of(XXH3_64bits(&key, sizeof key) % (HistoryFile::kEntries / kBucketSlots));
}

Bucket read_bucket(const Descriptor& file, off_t offset) {
  Bucket bucket;
  std::ignore = pread(file.get(), bucket.data(), kBucketBytes, offset);
  return bucket;
}

bool set_lock(const Descriptor& file, off_t offset, int16_t type) {
  struct flock lock {
    .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = kBucketBytes
  };
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

// Shapes that came only once go first, so that a flood of them spares the others.
auto value_of(const Slot& slot) {
  return std::tuple(slot.is_valid(), slot.entry.history.calls() > 1, slot.entry.last_run);
}

}  // namespace

QueryHistory HistoryFile::find(const ShapeKey& key) const {
  for (const Slot& slot : read_bucket(file_, offset_of(key))) {
    if (slot.has(key)) return slot.entry.history;
  }
  return {};
}

std::vector<HistoryFile::Entry> HistoryFile::entries() const {
  std::vector<Entry> all;
  for (size_t bucket = 0; bucket < kEntries / kBucketSlots; ++bucket) {
    for (const Slot& slot : read_bucket(file_, offset_of(bucket))) {
      if (slot.is_valid()) all.push_back(slot.entry);
    }
  }
  return all;
}

bool HistoryFile::change(const ShapeKey& key, const std::function<void(QueryHistory&)>& edit) {
  const off_t offset = offset_of(key);
  if (!set_lock(file_, offset, F_WRLCK)) return false;
  const auto unlock = [offset](const Descriptor* file) { set_lock(*file, offset, F_UNLCK); };
  const std::unique_ptr<const Descriptor, decltype(unlock)> locked(&file_, unlock);
  Bucket bucket = read_bucket(file_, offset);
  Slot* slot = std::ranges::find_if(bucket, [&](const Slot& one) { return one.has(key); });
  if (slot == bucket.end()) {
    slot = std::ranges::min_element(bucket, {}, value_of);
    slot->entry = {key};
  }
  edit(slot->entry.history);
  slot->entry.last_run = std::time(nullptr);
  slot->checksum = slot->hash();
  std::ignore = pwrite(file_.get(), slot, kSlotBytes,
                       offset + (slot - bucket.data()) * static_cast<off_t>(kSlotBytes));
  return true;
}

void HistoryFile::clear() { check_system_call(ftruncate(file_.get(), 0), "ftruncate"); }

uint64_t HistoryFile::epoch() const {
  uint64_t epoch = 0;
  std::ignore = pread(file_.get(), &epoch, sizeof epoch, 0);
  return epoch;
}

void HistoryFile::advance_epoch() {
  const uint64_t epoch = std::chrono::system_clock::now().time_since_epoch().count();
  std::ignore = pwrite(file_.get(), &epoch, sizeof epoch, 0);
}

}  // namespace offload
