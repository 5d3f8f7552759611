#include "pg/sources/value_memo.h"

#include <xxhash.h>

#include "pg/compat/memory.h"

extern "C" {
#include <miscadmin.h>
#include <utils/datum.h>
}

namespace offload {
namespace {

constexpr size_t kFirstSlotCount = 64;
// A memo rests if it has had fewer hits than one for so many entries, and for as many times its
// entries.
constexpr size_t kRestFactor = 8;

}  // namespace

ValueMemo::ValueMemo(int16 result_length, bool result_by_value)
    : memory_(pg::make_scratch_context()),
      result_length_(result_length),
      result_by_value_(result_by_value) {}

ValueMemo::Entry& ValueMemo::slot_for(const Entry& wanted) const {
  for (size_t slot = wanted.hash;; ++slot) {
    Entry& entry = slots_[slot & (slot_count_ - 1)];
    if (entry.input == nullptr || (entry.hash == wanted.hash && entry.size == wanted.size &&
                                   memcmp(entry.input, wanted.input, entry.size) == 0))
      return entry;
  }
}

// Equal stored bytes are an equal value, even if they are compressed or point to TOAST.
const NullableDatum* ValueMemo::find(Datum input) {
  missed_.input = nullptr;
  if (inputs_to_skip_ > 0) {
    --inputs_to_skip_;
    return nullptr;
  }
  const char* bytes = pg::bytes_at(input);
  const uint32_t size = VARSIZE_ANY(bytes);
  missed_ = {bytes, size, static_cast<uint32_t>(XXH3_64bits(bytes, size))};
  const Entry* entry = entries_ == 0 ? nullptr : &slot_for(missed_);
  if (entry == nullptr || entry->input == nullptr) return nullptr;
  ++hits_;
  return &entry->result;
}

void ValueMemo::remember(NullableDatum result) {
  if (missed_.input == nullptr) return;
  make_room();
  MemoryContextData* const outer = MemoryContextSwitchTo(memory_);
  Entry added = std::exchange(missed_, {});
  added.input = static_cast<const char*>(memcpy(palloc(added.size), added.input, added.size));
  added.result = {result.isnull ? 0 : datumCopy(result.value, result_by_value_, result_length_),
                  result.isnull};
  MemoryContextSwitchTo(outer);
  slot_for(added) = added;
  ++entries_;
}

void ValueMemo::make_room() {
  if (MemoryContextMemAllocated(memory_, false) >
      std::min(size_t{1024} * work_mem, MaxAllocSize / 4)) {
    if (hits_ * kRestFactor < entries_) inputs_to_skip_ = kRestFactor * entries_;
    MemoryContextReset(memory_);
    slots_ = nullptr;
    slot_count_ = entries_ = hits_ = 0;
  }
  if (2 * entries_ < slot_count_) return;
  const std::span old(slots_, slot_count_);
  const size_t count = std::max(kFirstSlotCount, 2 * slot_count_);
  slots_ = static_cast<Entry*>(MemoryContextAllocZero(memory_, count * sizeof(Entry)));
  slot_count_ = count;
  for (const Entry& entry : old) {
    if (entry.input != nullptr) slot_for(entry) = entry;
  }
  if (!old.empty()) pfree(old.data());
}

}  // namespace offload
