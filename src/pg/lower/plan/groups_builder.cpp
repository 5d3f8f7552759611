#include "pg/lower/float_aggregates.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/builders.h"
#include "pg/lower/plan/host_values.h"
#include "pg/lower/sort_keys.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

// One word has a null flag for each key, and a bit for keys that only the host has.
constexpr size_t kMaxKeys = 62;

}  // namespace

GroupsBuilder::GroupsBuilder(LoweringContext& context, const Operator& op, StepBuilder& filler,
                             RelationId id)
    : context_(context),
      op_(op),
      filler_(filler),
      words_(filler.lowering(), filler.pipeline().groups.emplace()),
      groups_(context.plan.groups.emplace_back(LoweredGroups{id})) {
  const NodeId zero = words_.graph().literal(0);
  words_.key(zero);
  words_.sum(words_.graph().literal(1));
  words_.maximum(zero);
  filler.lowered().groups = &groups_;
  for (const GroupKey& key : op.as<GroupOperator>()->keys) add_key(key);
  for (const Aggref* aggregate : op.as<GroupOperator>()->aggregates) add_aggregate(aggregate);
}

void GroupsBuilder::add_key(const GroupKey& key) {
  if (groups_.keys.size() == kMaxKeys)
    throw Declined{format_text("it has more than {} keys", kMaxKeys)};
  const Oid type = pg::type_of(key.expression);
  const Oid function = pg::call(get_opcode, key.equality);
  const Function* equality = find_function(function);
  if (!is_computable(type) || equality == nullptr) {
    throw Declined{format_text("the device cannot group or aggregate type {}",
                               pg::call(format_type_be, type))};
  }
  const StepValue value = filler_.computed_value_of(key.expression);
  KeyInput input{value.node, sql_type(type).oid};
  if (is_text(type)) {
    require_deterministic(key.collation);
    // The values of one char(n) are padded alike.
    input.ignores_padding =
        function == F_BPCHAREQ &&
        (type != BPCHAROID || pg::call(exprTypmod, pg::as<Node>(key.expression)) < 0);
    input.text_bytes = context_.estimator.text_bytes(key.expression);
    input.may_have_zeros = !is_computable(pg::type_of(pg::without_relabelling(key.expression)));
    if (key.is_json_text) input.json_kind = key_nodes_.back();
  }
  groups_.keys.push_back({value.expression, RawFormat::of(type), offload::add_key(words_, input)});
  const Type form = words_.graph().type(value.node);
  if (const std::optional<KeyForm> hashed = key_form_for(key.equality, form, form))
    groups_.hashed_keys.push_back(
        {value.expression, value.node, *hashed, true, sql_type(type).oid, form.scale});
  key_expressions_.push_back(key.expression);
  key_nodes_.push_back(value.node);
}

void GroupsBuilder::add_aggregate(const Aggref* aggregate) {
  if (float_aggregate_of(aggregate->aggfnoid)) context_.check_float_sum(aggregate);
  AggregateInput input{aggregate};
  std::vector<Expr*> inputs;
  for (Expr* argument : inputs_of(aggregate)) {
    if (is_text(pg::type_of(argument))) input.text_bytes = context_.estimator.text_bytes(argument);
    const StepValue value = filler_.computed_value_of(argument);
    input.values.push_back(value.node);
    inputs.push_back(value.expression);
    if (aggregate->aggfnoid == F_MIN_TEXT || aggregate->aggfnoid == F_MAX_TEXT)
      input.sort_key = sort_key_for(linitial_node(TargetEntry, aggregate->args)->expr, aggregate);
  }
  groups_.aggregates.push_back(lower_aggregate(words_, input));
  groups_.aggregates.back().inputs = std::move(inputs);
}

// Without a sort key, the host compares each group's distinct texts.
std::optional<NodeId> GroupsBuilder::sort_key_for(Expr* text, const Aggref* aggregate) {
  if (context_.estimator.rows(*op_.inputs.front()).expected < kRowsForSortKeys) return std::nullopt;
  Expr* key = make_sort_key(text, aggregate->inputcollid);
  if (key == nullptr) return std::nullopt;
  try {
    Expr* filter = aggregate->aggfilter;
    return filler_.value_of(filter != nullptr ? pg::make_case(filter, key) : key).node;
  } catch (const Declined&) {
    return std::nullopt;
  }
}

std::pair<NodeId, StepInput> GroupsBuilder::dependent_key(Expr* expression, Graph& graph) {
  expression = pg::transform(expression, [&](Expr* part) -> Expr* {
    if (!IsA(part, Var) || pg::as<Var>(part)->varno != op_.id) return nullptr;
    if (pg::as<Var>(part)->varattno >= GroupOperator::kFirstAggregate)
      throw Declined{"it sorts an aggregate's text by the rules of a language"};
    return key_expressions_.at(pg::as<Var>(part)->varattno - 1);
  });
  const auto known = std::ranges::find_if(
      key_expressions_, [&](const Expr* key) { return pg::is_equal(key, expression); });
  const size_t key = known - key_expressions_.begin();
  if (known == key_expressions_.end()) {
    const Oid type = pg::call(getBaseType, pg::type_of(expression));
    const Oid equality = pg::call(lookup_type_cache, type, TYPECACHE_EQ_OPR)->eq_opr;
    add_key({expression, equality, pg::collation_of(expression)});
  }
  return key_column(key, graph);
}

std::pair<NodeId, StepInput> GroupsBuilder::column(Var* variable, Graph& graph) {
  if (variable->varattno == ScanOperator::kRowId) return row_id_column(variable, graph);
  if (variable->varno != op_.id) return dependent_key(&variable->xpr, graph);
  if (variable->varattno < GroupOperator::kFirstAggregate)
    return key_column(variable->varattno - 1, graph);

  const size_t index = variable->varattno - GroupOperator::kFirstAggregate;
  const LoweredAggregate& aggregate = groups_.aggregates.at(index);
  const NodeId node = aggregate.value
                          ? aggregate.value(graph)
                          : unsure_value(graph, sql_type(variable->vartype).device_type);
  return {node, {.read = [&groups = groups_, index](const HostRow& row) {
            return groups.aggregates[index].finish(
                {groups.layout.shape, row.words, row.heap},
                row.group != nullptr ? row.group->totals[index] : HostTotal{});
          }}};
}

std::pair<NodeId, StepInput> GroupsBuilder::key_column(size_t key, Graph& graph) {
  const int64_t flag = int64_t{1} << key;
  const NodeId value = groups_.keys.at(key).codec.value(graph);
  const NodeId has_value = graph.call(
      "bitwise_and", kInteger,
      {graph.call("bitwise_not", kInteger, {graph.word(kNullFlags)}), graph.literal(flag)});
  return {unless_zero(graph, has_value, value),
          {.read = [&groups = groups_, key, flag](const HostRow& row) {
            if (row.group != nullptr && row.group->keys != nullptr) return row.group->keys[key];
            const GroupRow words(groups.layout.shape, row.words, row.heap);
            return (words[kNullFlags] & flag) != 0
                       ? kNullDatum
                       : NullableDatum{groups.keys[key].codec.read(words)};
          }}};
}

// Any of the group's rows will do, and no row id is 0.
std::pair<NodeId, StepInput> GroupsBuilder::row_id_column(Var* variable, Graph& graph) {
  const StepValue id = filler_.value_of(&variable->xpr);
  const GroupWord word = words_.maximum(id.node);
  groups_.row_ids.emplace_back(id.expression, word);
  return {unless_zero(graph, graph.word(word), graph.word(word)),
          {.read = [&groups = groups_, word](const HostRow& row) {
            const int64_t found = GroupRow(groups.layout.shape, row.words, row.heap)[word];
            return NullableDatum{Int64GetDatum(found), found == 0};
          }}};
}

void GroupsBuilder::finish() {
  Graph& graph = words_.graph();
  NodeId flags = graph.literal(0);
  for (size_t key = 0; key < key_nodes_.size(); ++key) {
    const NodeId flag = graph.choose(graph.is_null(key_nodes_[key]),
                                     graph.literal(int64_t{1} << key), graph.literal(0));
    flags = key == 0 ? flag : graph.call("wrapping_add", kInteger, {flags, flag});
  }
  GroupSink& sink = filler_.pipeline().groups.value();
  sink.keys.front() = graph.call("group_key", kInteger, {flags}, kDoubts);
  RowLayout& layout = groups_.layout = {.shape = sink.shape(),
                                        .texts = sink.texts,
                                        .contests = words_.contests(),
                                        .has_one_group = groups_.keys.empty()};
  if (layout.words() > kMaxRowWords) {
    throw Declined{
        format_text("a group would take more than {} bytes", kMaxRowWords * sizeof(int64_t)), "",
        op_.origin};
  }

  for (const auto& [expression, word] : groups_.row_ids)
    layout.row_ids.set(layout.shape.position_of(word));
  context_.plan.program.relations[groups_.relation].layout = layout;
  if (groups_.merged) context_.plan.program.relations[*groups_.merged].layout = layout;
}

}  // namespace offload
