#include "lowering/extremes.h"

#include "lowering/functions/datetime.h"
#include "lowering/functions/numeric.h"
#include "lowering/functions/text.h"
#include "lowering/limb_sums.h"
#include "lowering/packing.h"

extern "C" {
#include <datatype/timestamp.h>
#include <port/pg_bswap.h>
}

namespace offload {
namespace {

struct Contest {
  NodeId word;  // sorts as the value does, among values with the same hidden keys
  std::function<Datum(const GroupRow&, int64_t)> read;
};

Contest numeric_contest(SinkBuilder& sink, NodeId input) {
  Graph& graph = sink.graph();
  return {
      graph.call("mantissa_low", kInteger, {input}),
      [scale = key_by_scale(sink, input),
       high = sink.key(graph.call("mantissa_high", kInteger, {input}))](const GroupRow& row,
                                                                        int64_t low) {
        return numeric_datum({(Wide{row.key(high)} << 64) + low, static_cast<int>(row.key(scale))});
      }};
}

Contest interval_contest(SinkBuilder& sink, NodeId input) {
  Graph& graph = sink.graph();
  const NodeId span = graph.call("interval_span", kInteger, {input}, kDoubts);
  return {span,
          [months = sink.key(graph.call("interval_word", kInteger, {input, graph.literal(0)})),
           extra_days = sink.key(graph.call("interval_extra_days", kInteger, {input, span}))](
              const GroupRow& row, int64_t microseconds) {
            const int64_t days = microseconds / USECS_PER_DAY + row.key(extra_days);
            return interval_datum({row.key(months), days, microseconds - days * USECS_PER_DAY});
          }};
}

Contest word_contest(Packed packed) {
  return {packed.words[0], [unpack = std::move(packed.unpack)](const GroupRow&, int64_t word) {
            return unpack({&word, 1});
          }};
}

Contest short_text_contest(Graph& graph, Packed packed) {
  return {graph.call("bytes_in_order", kInteger, packed.words),
          [unpack = std::move(packed.unpack)](const GroupRow&, int64_t word) {
            const auto bytes = static_cast<int64_t>(pg_bswap64(word ^ INT64_MIN));
            return unpack({&bytes, 1});
          }};
}

OutputReader lower_contest(SinkBuilder& sink, NodeId input, bool is_minimum, Contest contest) {
  const size_t word = sink.maximum(sink.graph().call(
      is_minimum ? "minimum_candidate" : "maximum_candidate", kInteger, {contest.word}));
  return unless_empty(
      sink, input,
      [word, is_minimum, read = std::move(contest.read)](const GroupRow& row, int64_t /*count*/) {
        return read(row, row.maximum(word) ^ (is_minimum ? INT64_MAX : INT64_MIN));
      });
}

bool sorts_by_bytes(Oid collation) {
  try {
    require_bytewise_order(collation);
    return true;
  } catch (const Declined&) {
    return false;
  }
}

}  // namespace

bool groups_by_input(const Aggref* aggregate, int text_words) {
  switch (aggregate->aggfnoid) {
    case F_MIN_TEXT:
    case F_MAX_TEXT: return text_words != 1 || !sorts_by_bytes(aggregate->inputcollid);
    case F_MIN_BPCHAR:
    case F_MAX_BPCHAR:
    case F_MIN_ANYENUM:
    case F_MAX_ANYENUM: return true;
    default: return false;
  }
}

OutputReader lower_extreme(SinkBuilder& sink, NodeId input, const Aggref* aggregate,
                           bool is_minimum, int text_words) {
  Graph& graph = sink.graph();
  const Type form = graph.type(input);
  if (form == kNumeric) return lower_contest(sink, input, is_minimum, numeric_contest(sink, input));
  if (form == kInterval)
    return lower_contest(sink, input, is_minimum, interval_contest(sink, input));
  Packed packed = pack(graph, input, linitial_oid(aggregate->aggargtypes), text_words);
  if (packed.is_ordered)
    return lower_contest(sink, input, is_minimum, word_contest(std::move(packed)));
  if (form == kText && !groups_by_input(aggregate, text_words))
    return lower_contest(sink, input, is_minimum, short_text_contest(graph, std::move(packed)));
  return unless_empty(sink, input,
                      [read = key_reader(sink, std::move(packed))](
                          const GroupRow& row, int64_t /*count*/) { return read(row); });
}

}  // namespace offload
