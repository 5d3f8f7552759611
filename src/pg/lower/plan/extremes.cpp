// min, max, bool_and and bool_or.
#include "pg/compat/versions.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/aggregates.h"
#include "pg/lower/plan/group_keys.h"
#include "pg/lower/plan/host_values.h"

extern "C" {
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
  // Only PostgreSQL knows the order, so the host gets each value once.
  KeyCodec key = add_key(sink, {value, type, false, input.text_bytes});
  if (key.cell) key.words.push_back(*key.cell);
  return {std::nullopt, key.words,
          [read = key.read](const GroupRow& row, int64_t) { return read(row); }};
}

// What the device has found in a group, or in a part of one.
struct Winner {
  std::function<NullableDatum(const GroupRow&)> read;
  std::function<NodeId(Graph&)> value;
  std::vector<GroupWord> splitting_keys;
  bool is_among_keys = false;
};

Winner word_winner(GroupWords& sink, const AggregateInput& input, bool is_minimum) {
  const char* candidate = is_minimum ? "minimum_candidate" : "maximum_candidate";
  const Contest contest = contest_for(sink, input);
  const GroupWord winner =
      contest.word ? sink.maximum(sink.graph().call(candidate, kInteger, {*contest.word}))
                   : kHostGroup;
  const GroupWord nulls = sink.shared_nulls(input.values[0]);
  const auto read = [=](const GroupRow& row) -> NullableDatum {
    if (row.count(nulls) == 0) return kNullDatum;
    return {contest.read(row, row[winner] ^ (is_minimum ? INT64_MAX : INT64_MIN))};
  };
  if (!contest.value) return {read, nullptr, contest.keys, !contest.keys.empty()};
  return {read, [=](Graph& later) {
            const NodeId word = later.call(candidate, kInteger, {later.word(winner)});
            return unless_zero(later, read_count(later, nulls), contest.value(later, word));
          }};
}

// To a launch's tables the text is one more long key. Merging the list then decides the contest.
Winner text_winner(GroupWords& sink, const AggregateInput& input, bool is_minimum) {
  Graph& graph = sink.graph();
  const bool is_collated = input.sort_key.has_value();
  const NodeId text = input.sort_key.value_or(input.values[0]);
  const int words = may_have_case_map(graph, text) ? 2 : 1;
  for (int index = 0; index < words; ++index)
    sink.key(graph.call("long_text_word", kInteger,
                        {text, graph.literal(index), graph.literal(words)}, kBrief));
  const GroupWord cell = sink.text_cell(graph.call("text_address", kInteger, {text}, kBrief));
  sink.contests().all.set(cell.index);
  sink.contests().minima[cell.index] = is_minimum;
  sink.contests().collated[cell.index] = is_collated;
  return {
      [=](const GroupRow& row) -> NullableDatum {
        const std::optional<std::string_view> bytes = row.text_at(cell);
        if (!bytes) return kNullDatum;
        return {text_datum(bytes->substr(is_collated ? bytes->find(kSortKeySeparator) + 1 : 0))};
      },
      [=](Graph& later) {
        const NodeId field = later.field({kSource, cell.index}, kText);
        return is_collated ? later.call("text_of_sort_key", kText, {field}) : field;
      },
      {},
      true};
}

}  // namespace

LoweredAggregate lower_extreme(GroupWords& sink, const AggregateInput& input, Oid ordering) {
  const bool is_minimum = pg::call(pg::is_less_than, ordering);
  const Oid collation = input.aggregate->inputcollid;
  const bool compares_bytes =
      input.sort_key || (input.aggregate->aggtype == TEXTOID && sorts_by_bytes(collation));
  const Winner winner = (compares_bytes ? text_winner : word_winner)(sink, input, is_minimum);
  const auto beats = [function = pg::call(get_opcode, ordering), collation](Datum value,
                                                                            Datum other) {
    return DatumGetBool(pg::call_sql(function, collation, value, other));
  };

  LoweredAggregate lowered{.value = winner.value, .splitting_keys = winner.splitting_keys};
  lowered.add = [=, format = RawFormat::of(input.aggregate->aggtype)](
                    HostTotal& total, std::span<const Datum> inputs, MemoryContext memory) {
    if (total.count == 1 || beats(inputs[0], total.value))
      keep_total(total.value, inputs[0], format, memory);
  };
  lowered.finish = [=](const GroupRow& row, const HostTotal& total) {
    const NullableDatum own = winner.splitting_keys.empty() ? winner.read(row) : kNullDatum;
    return total.count > 0 && (own.isnull || beats(total.value, own.value))
               ? NullableDatum{total.value}
               : own;
  };
  if (winner.is_among_keys) lowered.read_part = winner.read;
  return lowered;
}

}  // namespace offload
