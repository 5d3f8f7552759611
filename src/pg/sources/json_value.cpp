#include "pg/sources/json_value.h"

#include <cstring>

extern "C" {
#include <utils/jsonb.h>
}

namespace offload {
namespace {

uint32_t word_at(const char* address) {
  uint32_t word = 0;
  std::memcpy(&word, address, sizeof(word));
  return word;
}

JsonKind container_kind(const char* container) {
  return (word_at(container) & JB_FOBJECT) != 0 ? JsonKind::Object : JsonKind::Array;
}

uint32_t end_offset(JEntry entry, uint32_t begin) {
  return JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : begin);
}

// Keys are short and mostly differ at once, so this beats a call to memcmp.
bool starts_with(const char* bytes, std::string_view key) {
  for (const char character : key) {
    if (*bytes++ != character) return false;
  }
  return true;
}

}  // namespace

[[gnu::flatten]] JsonValue JsonValue::root(std::string_view document) {
  // A lone scalar is stored as an array of one.
  const bool is_scalar = (word_at(document.data()) & JB_FSCALAR) != 0;
  if (is_scalar) return JsonValue(JsonKind::Array, document).child(0);
  return {container_kind(document.data()), document};
}

uint32_t JsonValue::size() const { return word_at(bytes_.data()) & JB_CMASK; }

uint32_t JsonValue::entry(uint32_t index) const {
  return word_at(bytes_.data() + sizeof(uint32_t) + index * sizeof(JEntry));
}

const char* JsonValue::contents() const {
  const size_t entries = kind_ == JsonKind::Object ? 2 * size() : size();
  return bytes_.data() + sizeof(uint32_t) + entries * sizeof(JEntry);
}

// Most entries hold a length, and an occasional one the offset of its end.
uint32_t JsonValue::offset(uint32_t index) const {
  uint32_t sum = 0;
  while (index-- > 0) {
    sum += JBE_OFFLENFLD(entry(index));
    if (JBE_HAS_OFF(entry(index))) break;
  }
  return sum;
}

JsonValue JsonValue::child(uint32_t index) const {
  const JEntry stored = entry(index);
  uint32_t begin = offset(index);
  const uint32_t end = end_offset(stored, begin);
  if (JBE_ISNUMERIC(stored) || JBE_ISCONTAINER(stored)) begin = INTALIGN(begin);
  const std::string_view bytes(contents() + begin, end - begin);
  if (JBE_ISCONTAINER(stored)) return {container_kind(bytes.data()), bytes};
  return {static_cast<JsonKind>((stored & JENTRY_TYPEMASK) / JENTRY_ISNUMERIC), bytes};
}

// Keys are sorted by length and then by bytes. Bisection finds the stride that may hold the key,
// since a stride's offset is cheap to find, and a scan of the lengths does the rest.
[[gnu::flatten]] bool JsonValue::enter_member(std::string_view key) {
  if (kind_ != JsonKind::Object) return false;
  const uint32_t count = size();
  uint32_t low = 0;
  uint32_t high = count;
  while (high - low > JB_OFFSET_STRIDE) {
    const uint32_t middle = low + (high - low) / 2;
    const std::string_view found = child(middle).bytes();
    const bool is_after = found.size() != key.size() ? found.size() > key.size() : found > key;
    (is_after ? high : low) = middle;
  }
  const char* keys = contents();
  for (uint32_t index = low, begin = offset(low); index < high; ++index) {
    const uint32_t end = end_offset(entry(index), begin);
    if (end - begin > key.size()) break;
    if (end - begin == key.size() && starts_with(keys + begin, key)) {
      *this = child(count + index);
      return true;
    }
    begin = end;
  }
  return false;
}

bool JsonValue::follow(const JsonStep& step) {
  if (kind_ == JsonKind::Object) return step.key && enter_member(*step.key);
  if (!step.index) return false;
  // -> takes a scalar for the array of one that stores it, but #> does not.
  if (!is_container()) return !step.key && (*step.index == 0 || *step.index == -1);
  const int64_t index = *step.index < 0 ? int64_t{size()} + *step.index : *step.index;
  if (index < 0 || index >= size()) return false;
  *this = child(index);
  return true;
}

[[gnu::flatten]] bool JsonValue::follow(const JsonPath& path) {
  for (const JsonStep& step : path) {
    if (!follow(step)) return false;
  }
  return true;
}

}  // namespace offload
