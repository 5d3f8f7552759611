#include "pg/lower/plan/group_keys.h"

#include <bit>

#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/host_values.h"
#include "pg/sources/numeric_format.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

// If a column's texts are longer, so many words would cost more than its dictionary's entries do.
constexpr size_t kMaxInlineTextBytes = 48;
// A longer char(n) that ends with a space is unsure.
constexpr size_t kMaxPaddedTextBytes = 128;
constexpr int kFixedKeyWords = 4;

std::string bytes_of_words(std::span<const int64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

// A numeric that has no words is spelled at a length that no words have.
std::string spell_odd_numeric(Datum value) {
  std::string text = pg::call([&] {
    return DatumGetCString(
        DirectFunctionCall1(numeric_out, DirectFunctionCall1(numeric_trim_scale, value)));
  });
  return text + std::string(kFixedKeyWords * sizeof(int64_t), ' ');
}

std::vector<GroupWord> add_indexed_keys(GroupWords& sink, std::string_view function, NodeId value,
                                        int count) {
  Graph& graph = sink.graph();
  std::vector<GroupWord> words(count);
  for (int index = 0; index < count; ++index)
    words[index] = sink.key(graph.call(function, kInteger, {value, graph.literal(index)}));
  return words;
}

KeyCodec add_word_key(GroupWords& sink, const KeyInput& key, const OrderedWord& ordered) {
  Graph& graph = sink.graph();
  const Type form = graph.type(key.value);
  const GroupWord word =
      sink.key(form == kFloat ? graph.call("float_rank", kInteger, {key.value}) : ordered.word);
  const auto spell = [form, type = key.type](Datum value, Datum /*before*/) {
    const std::optional<int64_t> code = form == kFloat     ? float_rank(double_of(value, type))
                                        : is_decimal(form) ? decimal_code(value, form.scale)
                                                           : integer_of(value, type);
    return code ? bytes_of_words({&*code, 1}) : spell_odd_numeric(value);
  };
  if (form != kFloat) {
    return {{word},
            [=](Graph& later) { return ordered.value(later, later.word(word)); },
            [=](const GroupRow& row) { return ordered.read(row[word]); },
            spell};
  }
  const GroupWord spelling =
      sink.maximum(graph.call("maximum_candidate", kInteger, {ordered.word}));
  return {{word},
          [=](Graph& later) {
            return ordered.value(later,
                                 later.call("maximum_candidate", kInteger, {later.word(spelling)}));
          },
          [=](const GroupRow& row) { return ordered.read(row[spelling] ^ INT64_MIN); },
          spell};
}

std::string spell_numeric(Datum value, Datum /*before*/) {
  const StoredNumeric number(pg::bytes_of(value));
  for (int scale = 0; scale <= kMaxNumericScale; ++scale) {
    const Mantissa mantissa = number.at_scale(scale);
    if (!mantissa.fits(127)) continue;
    const Wide magnitude = mantissa.whole < 0 ? -mantissa.whole : mantissa.whole;
    std::array<int64_t, kFixedKeyWords> words{static_cast<int64_t>(magnitude),
                                              static_cast<int64_t>(magnitude >> 64)};
    for (; scale < kMaxNumericScale; ++scale) {
      Wide carry = 0;
      for (int64_t& word : words) {
        carry += Wide{static_cast<uint64_t>(word)} * 10;
        word = static_cast<int64_t>(carry);
        carry >>= 64;
      }
    }
    if (mantissa.whole < 0) words.back() |= INT64_MIN;
    return bytes_of_words(words);
  }
  return spell_odd_numeric(value);
}

KeyCodec add_numeric_key(GroupWords& sink, NodeId value) {
  Graph& graph = sink.graph();
  const std::vector<GroupWord> words =
      add_indexed_keys(sink, "fixed_key_word",
                       graph.call("numeric_as_fixed", kFixedNumeric, {value}), kFixedKeyWords);
  const GroupWord scale = sink.maximum(graph.call("numeric_scale_word", kInteger, {value}));
  return {words,
          [=](Graph& later) {
            std::vector<NodeId> inputs = read_words(later, words);
            inputs.push_back(later.word(scale));
            return later.call("numeric_of_fixed_key", kNumeric, inputs, kDoubts | kCostly);
          },
          [=](const GroupRow& row) {
            std::vector<int64_t> magnitude = row[words];
            const int64_t sign = magnitude.back() < 0 ? -1 : 1;
            magnitude.back() &= INT64_MAX;
            std::vector<int64_t> limbs;
            for (const uint64_t word : magnitude)
              limbs.insert(limbs.end(), {sign * static_cast<uint32_t>(word),
                                         sign * static_cast<uint32_t>(word >> 32)});
            return numeric_of_limbs(limbs, kMaxNumericScale, static_cast<int>(row[scale]));
          },
          spell_numeric};
}

KeyCodec add_interval_key(GroupWords& sink, NodeId value) {
  constexpr int64_t kMonthDays = DAYS_PER_MONTH;
  const std::vector<GroupWord> words = add_indexed_keys(sink, "interval_key_word", value, 2);
  const GroupWord spelling =
      sink.maximum(sink.graph().call("interval_spelling", kInteger, {value}));
  return {words,
          [=](Graph& later) {
            return later.call("interval_of_key", kInterval,
                              {later.word(words[0]), later.word(words[1]), later.word(spelling)});
          },
          [=](const GroupRow& row) {
            const int64_t months = row[spelling] >> 32;
            const auto days = static_cast<int32_t>(row[spelling]);
            const Wide in_time = row[words[0]] - kMonthDays * months - days;
            return interval_datum(months, days, in_time * USECS_PER_DAY + row[words[1]]);
          },
          [](Datum datum, Datum /*before*/) {
            const Interval* interval = DatumGetIntervalP(datum);
            const int64_t rest = interval->time % USECS_PER_DAY;
            return bytes_of_words(
                std::array<int64_t, 2>{kMonthDays * interval->month + interval->day +
                                           interval->time / USECS_PER_DAY - (rest < 0 ? 1 : 0),
                                       rest < 0 ? rest + USECS_PER_DAY : rest});
          }};
}

KeyCodec add_uuid_key(GroupWords& sink, NodeId value) {
  const std::vector<GroupWord> words = add_indexed_keys(sink, "uuid_word", value, 2);
  return {words,
          [=, form = sink.graph().type(value)](Graph& later) {
            return later.call("uuid_of_fields", form, read_words(later, words));
          },
          [=](const GroupRow& row) { return uuid_datum(row[words[0]], row[words[1]]); },
          [](Datum datum, Datum /*before*/) { return bytes_of_words(words_of_uuid(datum)); }};
}

// Leaves out the zeros that end a number's fraction, but nothing within a string.
std::string without_trailing_zeros(std::string_view json) {
  std::string plain;
  bool is_in_string = false;
  bool is_fraction = false;
  for (size_t at = 0; at <= json.size(); ++at) {
    const char next = at < json.size() ? json[at] : '\0';
    if (is_fraction && (next < '0' || next > '9')) {
      plain.erase(plain.find_last_not_of('0') + 1);
      if (plain.back() == '.') plain.pop_back();
      is_fraction = false;
    }
    if (at < json.size()) plain += next;
    if (is_in_string && next == '\\') plain += json[++at];
    is_in_string = is_in_string != (next == '"');
    is_fraction = is_fraction || (!is_in_string && next == '.');
  }
  return plain;
}

size_t inline_words(const KeyInput& key, bool is_mapped) {
  const size_t bytes = key.ignores_padding ? std::min(key.text_bytes, kMaxPaddedTextBytes)
                       : key.text_bytes <= kMaxInlineTextBytes ? key.text_bytes
                                                               : 0;
  return std::max<size_t>((bytes + 7) / 8, is_mapped ? 2 : 1);
}

// Zeros could not be told from padding, so these bytes are always a long text.
KeyCodec add_bytes_key(GroupWords& sink, NodeId bytes) {
  Graph& graph = sink.graph();
  sink.key(graph.call("text_extent", kInteger, {bytes}, kBrief));
  const GroupWord cell = sink.text_cell(graph.call("text_address", kInteger, {bytes}, kBrief));
  return {{},
          [=](Graph& later) {
            return later.field({kSource, cell.index}, kText);
          },
          [=](const GroupRow& row) { return text_datum(row.text_at(cell).value_or("")); },
          [](Datum value, Datum /*before*/) { return std::string(pg::bytes_of(value)); },
          cell};
}

KeyCodec add_text_key(GroupWords& sink, const KeyInput& key) {
  Graph& graph = sink.graph();
  const NodeId text = key.json_kind
                          ? graph.call("json_key_text", kText, {*key.json_kind, key.value}, kDoubts)
                          : key.value;
  const bool is_padded = key.ignores_padding;
  const bool is_mapped = !is_padded && may_have_case_map(graph, text);
  if (key.may_have_zeros) return add_bytes_key(sink, text);
  const size_t count = inline_words(key, is_mapped);
  const NodeId address = graph.call(is_mapped ? "mapped_key_cell" : "text_key_cell", kInteger,
                                    {text, graph.literal(count)}, kDoubts | kBrief);
  KeyCodec codec;
  for (size_t index = 0; index < count; ++index) {
    std::vector<NodeId> inputs{text, graph.literal(index), graph.literal(count)};
    if (is_mapped) inputs.push_back(address);
    codec.words.push_back(
        sink.key(is_padded ? graph.call("padded_key_word", kInteger, inputs, kDoubts | kBrief)
                           : graph.call(is_mapped ? "mapped_key_word" : "text_key_word", kInteger,
                                        inputs, kBrief)));
  }
  const GroupWord first = codec.words.front();
  const GroupWord cell = codec.cell.emplace(sink.text_cell(address));
  const GroupWord size =
      is_padded ? sink.maximum(graph.call("text_size_word", kInteger, {text}, kBrief)) : kHostGroup;
  codec.value = [=](Graph& later) {
    const NodeId in_words =
        is_padded
            ? later.call("text_of_padded_key", kText, {later.word_address(first), later.word(size)})
            : later.call("text_of_key", kText, {later.word_address(first), later.literal(count)});
    const NodeId in_heap = later.field({kSource, cell.index}, kText);
    return later.choose(later.is_null(in_heap), in_words, in_heap);
  };
  codec.read = [=](const GroupRow& row) {
    const char* bytes = row.bytes_from(first);
    const std::optional<std::string_view> in_heap = row.text_at(cell);
    return text_datum(
        in_heap ? *in_heap
                : std::string_view(bytes, is_padded ? row[size] : strnlen(bytes, 8 * count)));
  };
  codec.spell = [=, is_json = key.json_kind.has_value()](Datum value, Datum kind) {
    std::string bytes(pg::bytes_of(value));
    if (is_json && pg::bytes_of(kind) != "string") bytes = without_trailing_zeros(bytes);
    if (is_padded) bytes.erase(bytes.find_last_not_of(' ') + 1);
    if (bytes.size() < 8 * count) bytes.resize(8 * count, is_padded ? ' ' : '\0');
    return bytes;
  };
  return codec;
}

}  // namespace

std::optional<OrderedWord> ordered_word(Graph& graph, NodeId value, Oid type) {
  const Type form = graph.type(value);
  const auto back_by = [form](std::string_view function) {
    return [=](Graph& later, NodeId word) { return later.call(function, form, {word}); };
  };
  // A Datum holds a boolean or an integer of any size as the word does.
  const auto as_it_is = [](int64_t word) { return Int64GetDatum(word); };
  if (form == kInteger) return {{value, [](Graph&, NodeId word) { return word; }, as_it_is}};
  if (form == kBoolean)
    return {{graph.call("bool_to_long", kInteger, {value}), back_by("long_to_bool"), as_it_is}};
  if (is_decimal(form)) {
    return {{graph.call("wrapping_add", kInteger, {value, graph.literal(0)}), back_by("as_decimal"),
             [form](int64_t word) { return numeric_datum(word, form.scale); }}};
  }
  if (form != kFloat) return std::nullopt;
  return {{graph.call("float_word", kInteger, {value}), back_by("float8_from_key"),
           [type](int64_t word) {
             return float_datum(std::bit_cast<double>(flip_negative(word)), type);
           }}};
}

KeyCodec add_key(GroupWords& sink, const KeyInput& key) {
  Graph& graph = sink.graph();
  const Type form = graph.type(key.value);
  if (const auto ordered = ordered_word(graph, key.value, key.type))
    return add_word_key(sink, key, *ordered);
  if (form == kText) return add_text_key(sink, key);
  if (form == kNumeric) return add_numeric_key(sink, key.value);
  if (form == kInterval) return add_interval_key(sink, key.value);
  if (key.type == UUIDOID) return add_uuid_key(sink, key.value);
  if (form == kBounded) throw Declined{kInexactReason};
  throw Declined{format_text("the device cannot group or aggregate type {}",
                             pg::call(format_type_be, key.type))};
}

}  // namespace offload
