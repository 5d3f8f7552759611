#include "heap/json_value.h"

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

}  // namespace

JsonValue JsonValue::root(std::string_view document) {
  const JsonValue container(container_kind(document.data()), document);
  // A lone scalar is stored as an array of one.
  return (word_at(document.data()) & JB_FSCALAR) != 0 ? container.child(0) : container;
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
std::optional<JsonValue> JsonValue::member(std::string_view key) const {
  if (kind_ != JsonKind::Object) return std::nullopt;
  const uint32_t count = size();
  uint32_t low = 0;
  for (uint32_t high = count; high - low > JB_OFFSET_STRIDE;) {
    const uint32_t middle = low + (high - low) / 2;
    const std::string_view found = child(middle).bytes();
    const bool is_after = found.size() != key.size() ? found.size() > key.size() : found > key;
    (is_after ? high : low) = middle;
  }
  const char* keys = contents();
  for (uint32_t index = low, begin = offset(low); index < count; ++index) {
    const uint32_t end = end_offset(entry(index), begin);
    if (end - begin > key.size()) break;
    if (end - begin == key.size()) {
      const int order = std::string_view(keys + begin, key.size()).compare(key);
      if (order == 0) return child(count + index);
      if (order > 0) break;
    }
    begin = end;
  }
  return std::nullopt;
}

std::optional<JsonValue> JsonValue::follow(const JsonStep& step) const {
  if (kind_ == JsonKind::Object) return step.key ? member(*step.key) : std::nullopt;
  if (!step.index) return std::nullopt;
  // -> takes a scalar for the array of one that stores it, but #> does not.
  if (!is_container() && step.key) return std::nullopt;
  const int64_t count = is_container() ? size() : 1;
  const int64_t index = *step.index < 0 ? count + *step.index : *step.index;
  if (index < 0 || index >= count) return std::nullopt;
  return is_container() ? child(index) : *this;
}

std::optional<JsonValue> JsonValue::follow(const JsonPath& path) const {
  std::optional<JsonValue> value = *this;
  for (auto step = path.begin(); value && step != path.end(); ++step) value = value->follow(*step);
  return value;
}

}  // namespace offload
