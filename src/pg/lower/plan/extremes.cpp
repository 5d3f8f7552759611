// min, max, bool_and and bool_or.
#include "pg/compat/versions.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/aggregates.h"
#include "pg/lower/plan/group_keys.h"
#include "pg/lower/plan/host_values.h"

extern "C" {
#include <port/pg_bswap.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

// The word sorts as the value does, among the values that have the same splitting keys.
struct Contest {
  std::optional<NodeId> word;
  std::vector<GroupWord> keys;
  std::function<Datum(const GroupRow&, int64_t winner)> read;
  std::function<NodeId(Graph&, NodeId winner)> value;
};

Contest numeric_contest(GroupWords& sink, NodeId input) {
  const auto part = [&](const char* function) {
    return sink.graph().call(function, kInteger, {input});
  };
  const GroupWord scale = sink.key(part("numeric_scale_word"));
  const GroupWord high = sink.key(part("mantissa_high"));
  return {part("mantissa_low"), {scale, high}, [=](const GroupRow& row, int64_t low) {
            return numeric_datum((Wide{row[high]} << 64) + low, static_cast<int>(row[scale]));
          }};
}

Contest interval_contest(GroupWords& sink, NodeId input) {
  Graph& graph = sink.graph();
  const NodeId span = graph.call("interval_span", kInteger, {input}, kDoubts);
  const GroupWord months =
      sink.key(graph.call("interval_word", kInteger, {input, graph.literal(0)}));
  const GroupWord extra_days = sink.key(graph.call("interval_extra_days", kInteger, {input, span}));
  return {span, {months, extra_days}, [=](const GroupRow& row, int64_t microseconds) {
            const int64_t days = microseconds / USECS_PER_DAY + row[extra_days];
            return interval_datum(row[months], days, microseconds - days * USECS_PER_DAY);
          }};
}

Contest short_text_contest(Graph& graph, NodeId input) {
  const NodeId bytes = graph.call("text_key_word", kInteger,
                                  {input, graph.literal(0), graph.literal(1)}, kDoubts | kBrief);
  return {graph.call("bytes_in_order", kInteger, {bytes}), {}, [](const GroupRow&, int64_t winner) {
            const uint64_t word = pg_bswap64(winner ^ INT64_MIN);
            const auto* text = reinterpret_cast<const char*>(&word);
            return text_datum({text, strnlen(text, sizeof word)});
          }};
}

bool sorts_by_bytes(Oid collation) {
  try {
    require_bytewise_order(collation);
    return true;
  } catch (const Declined&) {
    return false;
  }
}

Contest contest_for(GroupWords& sink, const AggregateInput& input) {
  Graph& graph = sink.graph();
  const NodeId value = input.values[0];
  const Oid type = sql_type(linitial_oid(input.aggregate->aggargtypes)).oid;
  if (const auto ordered = type == ANYENUMOID ? std::nullopt : ordered_word(graph, value, type)) {
    return {ordered->word,
            {},
            [read = ordered->read](const GroupRow&, int64_t word) { return read(word); },
            ordered->value};
  }
  if (graph.type(value) == kNumeric) return numeric_contest(sink, value);
  if (graph.type(value) == kInterval) return interval_contest(sink, value);
  if (graph.type(value) == kText && type != BPCHAROID && input.text_bytes <= sizeof(int64_t) &&
      !may_have_case_map(graph, value) && sorts_by_bytes(input.aggregate->inputcollid))
    return short_text_contest(graph, value);
  // Only PostgreSQL knows the order, so it gets each value once.
  const KeyCodec key = add_key(sink, {value, type, false, input.text_bytes});
  return {std::nullopt, key.words,
          [read = key.read](const GroupRow& row, int64_t) { return read(row); }};
}

}  // namespace

LoweredAggregate lower_extreme(GroupWords& sink, const AggregateInput& input, Oid ordering) {
  const bool is_minimum = pg::call(pg::is_less_than, ordering);
  const char* candidate = is_minimum ? "minimum_candidate" : "maximum_candidate";
  const Contest contest = contest_for(sink, input);
  const GroupWord winner =
      contest.word ? sink.maximum(sink.graph().call(candidate, kInteger, {*contest.word}))
                   : kHostGroup;
  const GroupWord nulls = sink.nulls(input.values[0]);

  const auto read = [=](const GroupRow& row) -> NullableDatum {
    if (row.count(nulls) == 0) return kNullDatum;
    return {contest.read(row, row[winner] ^ (is_minimum ? INT64_MAX : INT64_MIN))};
  };
  const auto beats = [function = pg::call(get_opcode, ordering),
                      collation = input.aggregate->inputcollid](Datum value, Datum other) {
    return DatumGetBool(pg::call_sql(function, collation, value, other));
  };
  const bool is_split = !contest.keys.empty();

  LoweredAggregate lowered{.splitting_keys = contest.keys};
  lowered.add = [=, format = RawFormat::of(input.aggregate->aggtype)](
                    HostTotal& total, std::span<const Datum> inputs, MemoryContext memory) {
    if (total.count == 1 || beats(inputs[0], total.value))
      keep_total(total.value, inputs[0], format, memory);
  };
  lowered.finish = [=](const GroupRow& row, const HostTotal& total) {
    const NullableDatum own = is_split ? kNullDatum : read(row);
    return total.count > 0 && (own.isnull || beats(total.value, own.value))
               ? NullableDatum{total.value}
               : own;
  };
  if (is_split) lowered.read_part = read;
  if (!contest.value) return lowered;
  lowered.value = [=](Graph& later) {
    const NodeId word = later.call(candidate, kInteger, {later.word(winner)});
    return unless_zero(later, read_count(later, nulls), contest.value(later, word));
  };
  return lowered;
}

}  // namespace offload
