// Finds sort keys among the words that a sink has already: adding a word again gives its position.
#include <algorithm>
#include <set>

#include "lowering/aggregates.h"
#include "lowering/float_moments.h"
#include "lowering/functions/numeric.h"
#include "lowering/limb_sums.h"
#include "lowering/ranking.h"
#include "lowering/registry.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

using Form = GroupMeasure::Form;

// Whether values that PostgreSQL puts in one group have the same words.
bool is_canonical(Lowering& lowering, Expr* key) {
  const Oid type = sql_type(pg::type_of(key)).oid;
  if (type == JSONBOID) return false;
  const Type form = lowering.graph().type(lowering.lower(key));
  if (form != kText)
    return form == kInteger || form == kBoolean || is_decimal(form) || type == UUIDOID;
  return pg::call(get_collation_isdeterministic, pg::call(exprCollation, pg::as<Node>(key))) &&
         (type != BPCHAROID || pg::call(exprTypmod, pg::as<Node>(key)) >= 0);
}

class Measurer {
 public:
  Measurer(Lowering& lowering, GroupSink& sink)
      : lowering_(lowering), sink_(lowering.graph(), sink), shape_(sink.shape()) {}

  // The final step must not join any of the device's groups.
  void require_final_groups(const std::vector<GroupOutput>& outputs) {
    std::set<size_t> words{0};
    bool are_canonical = true;
    for (const auto& [key, text_words] : outputs) {
      if (IsA(key, Aggref)) continue;
      are_canonical = are_canonical && is_canonical(lowering_, key);
      if (!are_canonical) break;
      for (const NodeId word : packed(key, text_words).words) words.insert(sink_.key(word));
    }
    if (!are_canonical || words.size() < shape_.keys)
      throw Declined{
          "PostgreSQL may have to join groups that the device keeps apart, such as 0 and -0"};
  }

  GroupMeasure of_key(const GroupOutput& key, size_t position) {
    const Packed value = packed(key.expression, key.text_words);
    if (!value.is_ordered) return {};
    return {.mask = kKeyMask,
            .null_flag = uint64_t{1} << position,
            .word = static_cast<uint32_t>(sink_.key(value.words[0])),
            .form = Form::Exact};
  }

  GroupMeasure of_aggregate(const Aggref* aggregate) {
    const std::string_view name = pg::call(get_func_name, aggregate->aggfnoid);
    if (list_length(aggregate->args) > 1) return {};
    Graph& graph = lowering_.graph();
    const NodeId input = filtered_input(lowering_, aggregate);
    const bool counts_rows = graph[input].op == Op::Literal;
    if (name == "count")
      return {.word = sum_word(counts_rows ? 0 : sink_.count(input)),
              .form = counts_rows ? Form::Exact : Form::Count};

    GroupMeasure measure;
    if (name == "sum" || name == "avg") measure = of_sum(aggregate, input, name == "avg");
    if (name == "min" || name == "max") measure = of_extreme(aggregate, input, name == "min");
    if (measure.form != Form::None) measure.nulls = sum_word(sink_.count(input));
    return measure;
  }

 private:
  Packed packed(Expr* key, int text_words) {
    return pack(lowering_.graph(), lowering_.lower(key), pg::type_of(key), text_words);
  }

  [[nodiscard]] uint32_t sum_word(size_t position) const { return shape_.keys + position; }

  GroupMeasure of_sum(const Aggref* aggregate, NodeId input, bool is_average) {
    const Type form = lowering_.graph().type(input);
    if (form == kFloat) {
      return {.word = sum_word(float_sum_limbs(sink_, input)),
              .form = is_average ? Form::FloatAverage : Form::FloatSum};
    }
    if (form != kInteger && !is_decimal(form)) return {};
    GroupMeasure measure{.form = is_average ? Form::Average : Form::Exact};
    if (const Oid type = linitial_oid(aggregate->aggargtypes); type == INT2OID || type == INT4OID) {
      measure.word = sum_word(sink_.sum(input));
    } else {
      const LimbSum sum = exact_sum(sink_, input);
      measure.word = sum_word(sum.limbs.at(0));
      measure.high_limb = sum_word(sum.limbs.at(1));
    }
    return measure;
  }

  GroupMeasure of_extreme(const Aggref* aggregate, NodeId input, bool is_minimum) {
    Graph& graph = lowering_.graph();
    const Packed value = pack(graph, input, linitial_oid(aggregate->aggargtypes), 1);
    if (!value.is_ordered) return {};
    const NodeId candidate =
        graph.call(is_minimum ? "minimum_candidate" : "maximum_candidate", kInteger, value.words);
    return {.mask = static_cast<uint64_t>(is_minimum ? INT64_MAX : INT64_MIN),
            .word = static_cast<uint32_t>(shape_.sums + sink_.maximum(candidate)),
            .form = graph.type(input) == kFloat ? Form::FloatWord : Form::Exact};
  }

  Lowering& lowering_;
  SinkBuilder sink_;
  GroupShape shape_;
};

}  // namespace

TopOrder measure_groups(Lowering& lowering, const std::vector<GroupOutput>& outputs,
                        const std::vector<SortKey>& keys) {
  const GroupSink planned = lowering.scan().pipeline.sink.value();
  GroupSink sink = planned;
  Measurer measurer(lowering, sink);
  measurer.require_final_groups(outputs);

  TopOrder order;
  size_t used = 0;
  for (; used < std::min(keys.size(), order.measures.size()); ++used) {
    const SortKey& key = keys[used];
    const auto output = std::ranges::find(outputs, key.expression, &GroupOutput::expression);
    if (output == outputs.end()) break;
    GroupMeasure measure = IsA(key.expression, Aggref)
                               ? measurer.of_aggregate(pg::as<Aggref>(key.expression))
                               : measurer.of_key(*output, output - outputs.begin());
    if (measure.form == Form::None || sink != planned) break;
    measure.descending = key.descending ? 1 : 0;
    measure.nulls_first = key.nulls_first ? 1 : 0;
    order.measures.at(used) = measure;
  }
  if (used == 0)
    throw Declined{
        "the first sort key is not a count, sum, avg, min, max or key that is a number, date or "
        "time"};
  order.keeps_ties = used < keys.size();
  return order;
}

}  // namespace offload
