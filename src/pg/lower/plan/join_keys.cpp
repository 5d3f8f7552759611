#include "pg/lower/plan/join_keys.h"

#include "pg/lower/functions/numeric.h"
#include "pg/lower/plan/host_values.h"
#include "pg/lower/registry.h"
#include "pg/sources/numeric_format.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// In a hashed key, this word stands for a null, and for a value that no device can hold.
constexpr int64_t kOddPart = 0x6f6464;

NodeId word_of_part(Graph& graph, const KeyPart& part) {
  const auto call = [&](std::string_view function, NodeId value, Traits traits = kTotal) {
    return graph.call(function, kInteger, {value}, traits);
  };
  switch (part.form) {
    case KeyForm::Integer: return part.node;
    case KeyForm::Boolean: return call("bool_to_long", part.node);
    case KeyForm::Float: return call("float_rank", part.node);
    case KeyForm::Decimal:
      return graph.call("wrapping_add", kInteger, {part.node, graph.literal(0)});
    case KeyForm::Numeric: return call("numeric_join_key", widen(graph, part.node));
    case KeyForm::Text: return call("text_join_key", part.node, kDoubts);
    case KeyForm::Padded:
      return call("text_join_key", graph.call("text_trim_end", kText, {part.node}), kDoubts);
    default: return call("uuid_join_key", part.node);
  }
}

int64_t mix_parts(int64_t so_far, int64_t next) {
  return static_cast<int64_t>(mix_key(mix_key(0, so_far), next) >> 1);
}

std::optional<int64_t> word_of_numeric(Datum value) {
  const StoredNumeric number(pg::bytes_of(value));
  for (int scale = 0; scale <= kMaxNumericScale; ++scale) {
    const Mantissa mantissa = number.at_scale(scale);
    if (!mantissa.fits(127)) continue;
    auto word = static_cast<uint64_t>(mantissa.whole);
    for (; scale < kMaxNumericScale; ++scale) word *= 10;
    return word;
  }
  return std::nullopt;
}

int64_t word_of_text(std::string_view text) {
  uint64_t hash = 0;
  for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    text.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    hash = mix_key(hash, word);
  }
  return static_cast<int64_t>(hash);
}

std::optional<int64_t> word_of_part(const KeyPart& part, Datum value) {
  switch (part.form) {
    case KeyForm::Integer:
    case KeyForm::Boolean: return integer_of(value, part.type);
    case KeyForm::Float: return float_rank(double_of(value, part.type));
    case KeyForm::Decimal: return decimal_code(value, part.scale);
    case KeyForm::Numeric: return word_of_numeric(value);
    case KeyForm::Text: return word_of_text(pg::bytes_of(value));
    case KeyForm::Padded: {
      const std::string_view text = pg::bytes_of(value);
      return word_of_text(text.substr(0, text.find_last_not_of(' ') + 1));
    }
    default: return mix_parts(words_of_uuid(value)[0], words_of_uuid(value)[1]);
  }
}

}  // namespace

std::optional<KeyForm> key_form_for(Oid equality, Type left, Type right) {
  const Oid function = pg::call(get_opcode, equality);
  if (find_function(function) == nullptr) return std::nullopt;
  const auto is_number = [](Type form) { return is_decimal(form) || form == kNumeric; };
  if (is_number(left) && is_number(right))
    return left == right && is_decimal(left) ? KeyForm::Decimal : KeyForm::Numeric;
  if (left != right) return std::nullopt;
  if (left == kInteger) return KeyForm::Integer;
  if (left == kBoolean) return KeyForm::Boolean;
  if (left == kFloat) return KeyForm::Float;
  if (left == kText) return function == F_BPCHAREQ ? KeyForm::Padded : KeyForm::Text;
  return function == F_UUID_EQ ? std::optional(KeyForm::Uuid) : std::nullopt;
}

bool is_exact_key(std::span<const KeyPart> parts) {
  return parts.size() == 1 && parts[0].form <= KeyForm::Decimal && !parts[0].is_null_safe;
}

NodeId key_word(Graph& graph, std::span<const KeyPart> parts) {
  if (is_exact_key(parts))
    return graph.call(kCellFunction, kInteger, {word_of_part(graph, parts[0])}, kDoubts);
  NodeId mixed = graph.literal(0);
  for (const KeyPart& part : parts) {
    NodeId word = word_of_part(graph, part);
    if (part.is_null_safe) word = graph.choose(graph.is_null(word), graph.literal(kOddPart), word);
    mixed = graph.call("mix_join_keys", kInteger, {mixed, word});
  }
  return mixed;
}

int64_t key_word(std::span<const KeyPart> parts, std::span<const NullableDatum> values) {
  int64_t mixed = 0;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (values[index].isnull && !parts[index].is_null_safe) return kNullCell;
    const std::optional<int64_t> word =
        values[index].isnull ? std::nullopt : word_of_part(parts[index], values[index].value);
    if (is_exact_key(parts)) return word && !is_marker(*word) ? *word : kUnsureCell;
    mixed = mix_parts(mixed, word.value_or(kOddPart));
  }
  return mixed;
}

// The kernels' is_in_pass does the same.
bool Pass::has(int64_t key_word) const {
  return static_cast<uint32_t>(mix_parts(key_word, 0) >> 24) % count == number;
}

}  // namespace offload
