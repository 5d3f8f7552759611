#include "pg/lower/plan/fields.h"

#include <algorithm>
#include <bit>

#include "pg/compat/memory.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/host_values.h"
#include "pg/sources/numeric_format.h"

extern "C" {
#include <access/detoast.h>
#include <utils/datum.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

struct FieldForm {
  std::string_view type;
  size_t words;
  std::string_view take_apart;  // the kernel function that is given a word's number
  std::string_view put_together;
};

constexpr std::array kForms{
    FieldForm{"long", 1, "", ""},
    FieldForm{"decimal", 1, "wrapping_add", "long_of_field"},
    FieldForm{"bool", 1, "bool_field", "long_to_bool"},
    FieldForm{"double", 1, "double_field", "double_of_field"},
    FieldForm{"uuid", 2, "uuid_word", "uuid_of_fields"},
    FieldForm{"numeric", 3, "numeric_field", "numeric_of_fields"},
    FieldForm{"interval", 3, "interval_word", "interval_of_fields"},
};

const FieldForm& form_of(Type type) {
  const auto* found = std::ranges::find(kForms, type.name, &FieldForm::type);
  if (found != kForms.end()) return *found;
  throw Declined{type == kBounded ? kInexactReason
                                  : "it uses a value in a way that the device does not support"};
}

NodeId put_together(Graph& graph, Type form, const std::vector<NodeId>& words) {
  return form == kInteger ? words.front() : graph.call(form_of(form).put_together, form, words);
}

// Returns nothing if the form cannot hold the value.
std::optional<std::array<int64_t, 3>> words_of(const Field& field, Datum value) {
  if (field.type == InvalidOid) return {{static_cast<int64_t>(value)}};
  if (field.form == kFloat) return {{std::bit_cast<int64_t>(double_of(value, field.type))}};
  if (field.form == kInterval) {
    const Interval* interval = DatumGetIntervalP(value);
    // PostgreSQL 17 has made infinities of the two extremes.
    if (interval->month == INT32_MAX || interval->month == INT32_MIN) return std::nullopt;
    return {{interval->month, interval->day, interval->time}};
  }
  if (field.type == UUIDOID) return {{words_of_uuid(value)[0], words_of_uuid(value)[1]}};
  if (field.type != NUMERICOID) return {{integer_of(value, field.type)}};

  const StoredNumeric number(pg::bytes_of(value));
  if (number.scale() > kMaxNumericScale) return std::nullopt;
  const Mantissa mantissa = number.at_scale(number.scale());
  if (is_decimal(field.form)) {
    if (number.scale() != field.form.scale || !mantissa.fits(64)) return std::nullopt;
    return {{static_cast<int64_t>(mantissa.whole)}};
  }
  if (!mantissa.fits(127)) return std::nullopt;
  const Wide magnitude = mantissa.whole < 0 ? -mantissa.whole : mantissa.whole;
  return {{number.scale() << 1 | (mantissa.whole < 0 ? 1 : 0), static_cast<int64_t>(magnitude),
           static_cast<int64_t>(magnitude >> 64)}};
}

}  // namespace

int64_t EscapedValues::add(Datum value, RawFormat format) {
  const pg::MemoryScope scope(memory_);
  values_.push_back(pg::call(datumCopy, value, format.by_value, format.length));
  return kUnsureCell + static_cast<int64_t>(values_.size() - 1);
}

NullableDatum Field::read(std::span<const int64_t> row, std::string_view heap,
                          const EscapedValues& escapes) const {
  const int64_t first = row[words.front()];
  if (first == kNullCell) return kNullDatum;
  if (is_marker(first)) return {escapes[first]};
  const auto word = [&](size_t index) { return row[words[index]]; };
  if (form == kText) return {storage.datum(heap.substr(first >> 32, static_cast<uint32_t>(first)))};
  if (form == kFloat) return {float_datum(std::bit_cast<double>(first), type)};
  if (form == kInterval) return {interval_datum(first, word(1), word(2))};
  if (type == UUIDOID) return {uuid_datum(first, word(1))};
  if (is_decimal(form)) return {numeric_datum(first, form.scale)};
  if (form != kNumeric) return {Int64GetDatum(first)};
  const Wide magnitude = Wide{word(2)} << 64 | static_cast<uint64_t>(word(1));
  return {numeric_datum((first & 1) != 0 ? -magnitude : magnitude, static_cast<int>(first >> 1))};
}

void Field::write(NullableDatum value, std::span<int64_t> row, std::string& heap,
                  EscapedValues& escapes) const {
  const auto fill = [&](int64_t cell) {
    for (const uint32_t word : words) row[word] = cell;
  };
  if (value.isnull) return fill(kNullCell);
  if (form != kText) {
    const auto cells = words_of(*this, value.value);
    if (!cells || std::ranges::any_of(*cells, is_marker))
      return fill(escapes.add(value.value, storage));
    for (size_t index = 0; index < words.size(); ++index) row[words[index]] = (*cells)[index];
    return;
  }

  if (storage.length < 0 && pg::call(toast_raw_datum_size, value.value) - VARHDRSZ > kMaxTextBytes)
    return fill(escapes.add(value.value, storage));
  const std::string_view bytes = storage.length < 0
                                     ? pg::bytes_of(value.value)
                                     : std::string_view(pg::bytes_at(value.value), storage.length);
  fill(static_cast<int64_t>(heap.size() << 32 | bytes.size()));
  heap += bytes;
}

bool is_computable(Oid type) { return has_sql_type(type) && sql_type(type).oid != JSONBOID; }

void check_storable(const Graph& graph, NodeId value) {
  if (graph.type(value) != kText) {
    form_of(graph.type(value));
  } else if (may_have_case_map(graph, value)) {
    throw Declined{"it stores a text whose case was changed by the rules of a language"};
  }
}

NodeId to_cell(Graph& graph, NodeId word) {
  return graph.choose(graph.is_null(word), graph.literal(kNullCell), word);
}

std::vector<NodeId> to_cells(Graph& graph, NodeId value) {
  if (graph.type(value) == kText)
    return {to_cell(graph, graph.call("text_address", kInteger, {value}, kBrief))};
  const FieldForm& form = form_of(graph.type(value));
  std::vector<NodeId> cells(form.words);
  for (size_t index = 0; index < form.words; ++index) {
    const NodeId word = form.take_apart.empty()
                            ? value
                            : graph.call(form.take_apart, kInteger, {value, graph.literal(index)});
    cells[index] = to_cell(graph, graph.call(kCellFunction, kInteger, {word}, kDoubts));
  }
  return cells;
}

NodeId from_cells(Graph& graph, const Field& field, uint32_t join) {
  if (field.form == kText) return graph.field({join, field.words.front()}, kText);
  std::vector<NodeId> cells;
  cells.reserve(field.words.size());
  for (const uint32_t word : field.words) cells.push_back(graph.field({join, word}, kInteger));
  return put_together(graph, field.form, cells);
}

NodeId unsure_value(Graph& graph, Type form) {
  const NodeId word = graph.call("left_to_host", kInteger, {graph.literal(0)}, kDoubts);
  if (form == kText) return graph.call("text_of_padded_key", kText, {word, word});
  return put_together(graph, form, std::vector(form_of(form).words, word));
}

}  // namespace offload
