// The reader casts the plain spellings of a value. The rest, such as a number with spaces around
// it, and everything that is an error, is unsure.

#include <bit>
#include <charconv>
#include <cmath>

#include "pg/lower/functions/json.h"
#include "pg/lower/functions/numeric.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool is_wrong_kind_for_number(JsonCast cast, JsonKind kind) {
  return cast == JsonCast::OfValue && kind != JsonKind::Number;
}

template <typename Integer>
int64_t to_integer(JsonCast cast, JsonKind kind, std::string_view text) {
  if (is_wrong_kind_for_number(cast, kind)) return IntegerBuilder::kUnsure;
  // A number is rounded, halves away from zero, but its text must have no fraction.
  const size_t point = cast == JsonCast::OfValue ? text.find('.') : std::string_view::npos;
  std::optional<Integer> number = parse<Integer>(text.substr(0, point));
  if (!number) return IntegerBuilder::kUnsure;
  if (point != std::string_view::npos && text[point + 1] >= '5' &&
      __builtin_add_overflow(*number, text.front() == '-' ? -1 : 1, &*number)) {
    return IntegerBuilder::kUnsure;
  }
  return IntegerBuilder::known(*number);
}

// PostgreSQL too casts a numeric to a float through its text.
template <typename Float>
int64_t to_float(JsonCast cast, JsonKind kind, std::string_view text) {
  if (is_wrong_kind_for_number(cast, kind)) return IntegerBuilder::kUnsure;
  const std::optional<Float> number = parse<Float>(text);
  if (!number) return IntegerBuilder::kUnsure;
  const bool is_plain =
      std::isnormal(*number) || text.find_first_not_of("-0.") == std::string_view::npos;
  return is_plain ? std::bit_cast<int64_t>(static_cast<double>(*number)) : IntegerBuilder::kUnsure;
}

// The digits as an integer, above the scale in the low bits, as json_numeric expects.
int64_t to_numeric(JsonCast cast, JsonKind kind, std::string_view text) {
  constexpr int kScaleBits = 5;
  constexpr int64_t kLargest = INT64_MAX >> kScaleBits;
  if (is_wrong_kind_for_number(cast, kind)) return IntegerBuilder::kUnsure;
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const size_t point = text.find('.');
  const bool has_point = point != std::string_view::npos;
  const size_t scale = has_point ? text.size() - point - 1 : 0;
  if (text.empty() || text == "." || scale > kMaxDecimalScale) return IntegerBuilder::kUnsure;
  int64_t digits = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (index == point) continue;
    if (text[index] < '0' || text[index] > '9') return IntegerBuilder::kUnsure;
    digits = 10 * digits + (text[index] - '0');
    if (digits > kLargest) return IntegerBuilder::kUnsure;
  }
  return (is_negative ? -digits : digits) << kScaleBits | static_cast<int64_t>(scale);
}

int64_t to_boolean(JsonCast cast, JsonKind kind, std::string_view text) {
  if (kind == JsonKind::True || kind == JsonKind::False) return kind == JsonKind::True ? 1 : 0;
  if (cast == JsonCast::OfValue) return IntegerBuilder::kUnsure;
  bool value = false;
  // parse_bool neither allocates nor raises errors, but it reads up to a terminator.
  if (!parse_bool(std::string(text).c_str(), &value)) return IntegerBuilder::kUnsure;
  return value ? 1 : 0;
}

struct Target {
  Oid type;
  std::string_view name;
  JsonConverter convert;
  Type device_type = kInteger;
  std::string_view decoder;
};

constexpr std::array<Target, 7> kTargets{{
    {INT2OID, "int2", to_integer<int16_t>},
    {INT4OID, "int4", to_integer<int32_t>},
    {INT8OID, "int8", to_integer<int64_t>},
    {FLOAT4OID, "float4", to_float<float>, kFloat, "json_float"},
    {FLOAT8OID, "float8", to_float<double>, kFloat, "json_float"},
    {NUMERICOID, "numeric", to_numeric, kNumeric, "json_numeric"},
    {BOOLOID, "bool", to_boolean, kBoolean, "long_to_bool"},
}};

NodeId cast_field(Lowering& lowering, const JsonField& field, JsonCast cast, const Target& target) {
  Graph& graph = lowering.graph();
  const NodeId column =
      lowering.column(json_cast_source(field, cast, target.name, target.convert), kInteger);
  const NodeId code = graph.call("json_cast", kInteger, {column}, kRaises);
  return target.decoder.empty() ? code : graph.call(target.decoder, target.device_type, {code});
}

}  // namespace

NodeId cast_json_value(Lowering& lowering, const Call& call) {
  const Oid type = pg::call(get_func_rettype, call.function.oid);
  return cast_field(lowering, json_field(lowering, call.arguments[0]), JsonCast::OfValue,
                    *std::ranges::find(kTargets, type, &Target::type));
}

std::optional<NodeId> lower_json_text_cast(Lowering& lowering, const CoerceViaIO* cast) {
  const auto* target = std::ranges::find(kTargets, cast->resulttype, &Target::type);
  if (target == kTargets.end()) return std::nullopt;
  const std::optional<JsonField> field = json_text_field(lowering, cast->arg);
  if (!field) return std::nullopt;
  return cast_field(lowering, *field, JsonCast::OfText, *target);
}

}  // namespace offload
