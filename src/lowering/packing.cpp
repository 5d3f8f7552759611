#include "lowering/packing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "lowering/functions/datetime.h"
#include "lowering/functions/json.h"
#include "lowering/functions/numeric.h"
#include "lowering/partial_states.h"

extern "C" {
#include <port/pg_bswap.h>
#include <utils/builtins.h>
#include <utils/jsonb.h>
#include <utils/uuid.h>
}

namespace offload {
namespace {

using Words = std::span<const int64_t>;

std::vector<NodeId> indexed_words(Graph& graph, std::string_view function, NodeId value,
                                  int count) {
  std::vector<NodeId> words(count);
  for (int index = 0; index < count; ++index)
    words[index] = graph.call(function, kInteger, {value, graph.literal(index)});
  return words;
}

Packed pack_float(Graph& graph, NodeId value, bool is_real) {
  return {{graph.call("float_word", kInteger, {value})},
          [is_real](Words words) {
            const auto number =
                std::bit_cast<double>(words[0] < 0 ? words[0] ^ INT64_MAX : words[0]);
            return is_real ? Float4GetDatum(static_cast<float>(number)) : Float8GetDatum(number);
          },
          true};
}

std::string_view text_in(Words words) {
  const auto* bytes = reinterpret_cast<const char*>(words.data());
  return {bytes, strnlen(bytes, words.size_bytes())};
}

Datum unpack_text(Words words) {
  const std::string_view text = text_in(words);
  return PointerGetDatum(pg::call(cstring_to_text_with_len, text.data(), text.size()));
}

std::vector<NodeId> words_of_text(Graph& graph, NodeId value, int count) {
  const bool may_be_mapped = std::ranges::any_of(
      graph.reachable({value}), [&](NodeId id) { return graph[id].function == "text_map_case"; });
  std::vector<NodeId> words(count);
  for (int index = 0; index < count; ++index) {
    words[index] =
        graph.call(may_be_mapped ? "mapped_key_word" : "text_key_word", kInteger,
                   {value, graph.literal(index), graph.literal(count)}, kDoubts | kBrief);
  }
  return words;
}

Datum unpack_json(Words words) {
  const std::string_view kind = text_in(words.first(1));
  std::string text(kind == "null" ? kind : text_in(words.subspan(1)));
  if (kind != "string") return pg::call_sql(F_JSONB_IN, InvalidOid, CStringGetDatum(text.c_str()));
  JsonbValue string{.type = jbvString};
  string.val.string = {static_cast<int>(text.size()), text.data()};
  return PointerGetDatum(pg::call(JsonbValueToJsonb, &string));
}

Datum unpack_interval(Words words) { return interval_datum({words[0], words[1], words[2]}); }

Datum unpack_numeric(Words words) {
  const Wide magnitude = Wide{words[3]} << 64 | static_cast<uint64_t>(words[2]);
  return numeric_datum({words[1] != 0 ? -magnitude : magnitude, static_cast<int>(words[0])});
}

Datum unpack_uuid(Words words) {
  const uint64_t halves[] = {pg_hton64(words[0]), pg_hton64(words[1])};
  return PointerGetDatum(std::memcpy(pg::call(palloc, UUID_LEN), halves, UUID_LEN));
}

}  // namespace

Packed pack(Graph& graph, NodeId value, Oid type, int text_words) {
  const Type form = graph.type(value);
  const Oid base = sql_type(type).oid;
  // A Datum holds a boolean or an integer of any size as the word does.
  const auto as_it_is = [](Words words) { return Int64GetDatum(words[0]); };
  if (form == kBoolean) return {{graph.call("bool_to_long", kInteger, {value})}, as_it_is, true};
  if (form == kInteger) return {{value}, as_it_is, base != ANYENUMOID};
  if (form == kFloat) return pack_float(graph, value, base == FLOAT4OID);
  if (form == kText) return {words_of_text(graph, value, text_words), unpack_text};
  if (form == kInterval) return {indexed_words(graph, "interval_word", value, 3), unpack_interval};
  if (form == kNumeric) return {indexed_words(graph, "numeric_word", value, 4), unpack_numeric};
  if (base == UUIDOID) return {indexed_words(graph, "uuid_word", value, 2), unpack_uuid};
  if (is_decimal(form)) {
    return {{graph.call("wrapping_add", kInteger, {value, graph.literal(0)})},
            [scale = form.scale](Words words) {
              return numeric_datum({words[0], scale});
            },
            true};
  }
  if (form == kBounded)
    throw Declined{"it needs the last digits of a function that devices only approximate"};
  throw Declined{
      format_text("the device cannot group or aggregate type {}", pg::call(format_type_be, type))};
}

Packed pack_json(Lowering& lowering, Expr* value, int text_words) {
  Graph& graph = lowering.graph();
  const JsonField field = json_field(lowering, value);
  Packed packed{words_of_text(graph, lowering.column(json_kind_source(field), kText), 1),
                unpack_json};
  const NodeId text = lowering.column(json_text_source(field), kText);
  for (const NodeId word : words_of_text(graph, text, text_words)) packed.words.push_back(word);
  return packed;
}

}  // namespace offload
