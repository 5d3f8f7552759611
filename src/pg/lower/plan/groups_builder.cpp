#include "pg/lower/float_aggregates.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/builders.h"
#include "pg/lower/plan/host_values.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

// One word has a null flag for each key, and a bit for keys that only the host has.
constexpr size_t kMaxKeys = 62;

bool is_text(Oid type) { return has_sql_type(type) && sql_type(type).device_type == kText; }

}  // namespace

GroupsBuilder::GroupsBuilder(LoweringContext& context, const Operator& op, StepBuilder& filler,
                             RelationId id)
    : context_(context),
      op_(op),
      filler_(filler),
      words_(filler.lowering().graph(), filler.pipeline().groups.emplace()),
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
    if (key.is_json_text) input.json_kind = key_nodes_.back();
  }
  groups_.keys.push_back({value.expression, RawFormat::of(type), offload::add_key(words_, input)});
  key_expressions_.push_back(key.expression);
  key_nodes_.push_back(value.node);
}

void GroupsBuilder::add_aggregate(const Aggref* aggregate) {
  if (float_aggregate_of(aggregate->aggfnoid)) context_.check_float_sum(aggregate);
  std::vector<Expr*> arguments;
  for (const TargetEntry* entry : pg::elements<TargetEntry>(aggregate->args))
    arguments.push_back(entry->expr);
  Expr* filter = aggregate->aggfilter;
  // Only whether it is null counts, which can be told of any type.
  if (aggregate->aggfnoid == F_COUNT_ANY && !is_computable(pg::type_of(arguments[0])))
    arguments = {
        pg::make_case(pg::make_null_test(arguments[0], IS_NOT_NULL), pg::make_boolean(true))};
  if (arguments.empty() && filter != nullptr) arguments.push_back(pg::make_boolean(true));

  AggregateInput input{aggregate};
  std::vector<Expr*> inputs;
  for (Expr* argument : arguments) {
    if (is_text(pg::type_of(argument))) input.text_bytes = context_.estimator.text_bytes(argument);
    const StepValue value =
        filler_.computed_value_of(filter != nullptr ? pg::make_case(filter, argument) : argument);
    input.values.push_back(value.node);
    inputs.push_back(value.expression);
  }
  groups_.aggregates.push_back(lower_aggregate(words_, input));
  groups_.aggregates.back().inputs = std::move(inputs);
}

std::pair<NodeId, StepInput> GroupsBuilder::column(Var* variable, Graph& graph) {
  if (variable->varattno == ScanOperator::kRowId) return row_id_column(variable, graph);
  if (variable->varno != op_.id) {
    // It has one value in each group, so as one more key it splits none.
    const auto known = std::ranges::find_if(
        key_expressions_, [&](const Expr* key) { return pg::is_equal(key, &variable->xpr); });
    const size_t key = known - key_expressions_.begin();
    if (known == key_expressions_.end()) {
      const Oid type = pg::call(getBaseType, variable->vartype);
      const Oid equality = pg::call(lookup_type_cache, type, TYPECACHE_EQ_OPR)->eq_opr;
      add_key({&variable->xpr, equality, variable->varcollid});
    }
    return key_column(key, graph);
  }
  if (variable->varattno < GroupOperator::kFirstAggregate)
    return key_column(variable->varattno - 1, graph);

  const size_t index = variable->varattno - GroupOperator::kFirstAggregate;
  const LoweredAggregate& aggregate = groups_.aggregates.at(index);
  const NodeId node = aggregate.value
                          ? aggregate.value(graph)
                          : unsure_value(graph, sql_type(variable->vartype).device_type);
  return {node, {.read = [&groups = groups_, index](const HostRow& row) {
            return groups.aggregates[index].finish(
                {groups.shape, row.words},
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
            const GroupRow words(groups.shape, row.words);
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
            const int64_t found = GroupRow(groups.shape, row.words)[word];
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
  groups_.shape = sink.shape();
  if (groups_.shape.words > kMaxRowWords) {
    throw Declined{
        format_text("a group would take more than {} bytes", kMaxRowWords * sizeof(int64_t)), "",
        op_.origin};
  }

  RowLayout layout{groups_.shape};
  for (const auto& [expression, word] : groups_.row_ids)
    layout.row_ids.set(layout.shape.position_of(word));
  context_.plan.program.relations[groups_.relation].layout = layout;
  if (groups_.merged) context_.plan.program.relations[*groups_.merged].layout = layout;
}

}  // namespace offload
