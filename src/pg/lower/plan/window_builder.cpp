#include "pg/lower/plan/window_builder.h"

#include <algorithm>

#include "pg/compat/versions.h"
#include "pg/lower/float_aggregates.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"

extern "C" {
#include <utils/builtins.h>
}

namespace offload {
namespace {

// Returns words that sort exactly as the value does, in that direction.
std::vector<NodeId> exact_words(Graph& graph, NodeId value, bool is_descending, bool nulls_first) {
  const Type form = graph.type(value);
  std::vector<NodeId> words;
  const auto add_each = [&](std::string_view function, NodeId whole, int count) {
    for (int index = 0; index < count; ++index)
      words.push_back(graph.call(function, kInteger, {whole, graph.literal(index)}));
  };
  if (form == kInteger || is_decimal(form)) add_each("wrapping_add", value, 1);
  if (form == kBoolean) words = {graph.call("bool_to_long", kInteger, {value})};
  if (form == kFloat) words = {graph.call("float_rank", kInteger, {value})};
  if (form == kNumeric)
    add_each("fixed_rank", graph.call("numeric_as_fixed", kFixedNumeric, {value}), 4);
  if (form == kInterval) add_each("interval_key_word", value, 2);
  if (form.name == "uuid") add_each("uuid_rank", value, 2);
  if (words.empty()) throw Declined{"a window has a key that the device cannot sort"};

  // The first word also tells nulls from values.
  const NodeId of_null = graph.literal(nulls_first ? INT64_MIN : INT64_MAX);
  for (NodeId& word : words) {
    if (is_descending) word = graph.call("bitwise_not", kInteger, {word});
    if (&word == words.data()) word = graph.call("exact_rank", kInteger, {word}, kDoubts);
    word = graph.choose(graph.is_null(word), of_null, word);
  }
  return words;
}

// Only a numeric has several forms.
void give_one_form(Graph& graph, const std::vector<NodeId*>& values) {
  const Type first = graph.type(*values.front());
  if (std::ranges::all_of(values, [&](const NodeId* one) { return graph.type(*one) == first; }))
    return;
  for (NodeId* value : values) *value = widen(graph, *value);
}

kernel::frame_bound bound_of(bool is_unbounded, const Expr* offset, bool precedes, bool is_range) {
  if (is_unbounded) return {0, kernel::BOUND_NONE};
  if (offset != nullptr && is_range) return {0, kernel::BOUND_VALUE};
  const int64_t steps = offset != nullptr ? DatumGetInt64(pg::as<Const>(offset)->constvalue) : 0;
  return {precedes ? -steps : steps, kernel::BOUND_STEPS};
}

}  // namespace

WindowBuilder::WindowBuilder(LoweringContext& context, const Operator& op, StepBuilder& filler,
                             RowsBuilder& rows)
    : context_(context),
      window_(*op.as<WindowOperator>()),
      filler_(filler),
      rows_(rows),
      words_(filler.lowering(), sink_),
      aggregates_(context.plan.groups.emplace_back(LoweredGroups{rows.id()})) {
  filler.lowered().fills_window = true;
  words_.sum(words_.graph().literal(1));
  words_.maximum(words_.graph().literal(0));
  add_frame();
  for (const GroupKey& key : window_.partition) add_partition_key(key);
  plan_.partition_words = plan_.key_words;
  for (const SortKey& key : window_.order) add_order_key(key, plan_.unit == kernel::FRAME_RANGE);
  plan_.peer_words = plan_.key_words;
  for (const SortKey& key : window_.tie_breakers) add_order_key(key, false);
  for (size_t index = 0; index < window_.functions.size(); ++index) {
    const WindowFunction& function = window_.functions[index];
    if (function.result == WindowResult::Aggregate) {
      add_aggregate(pg::as<Aggref>(function.value));
    } else {
      add_pick(function, window_.column(op.id, index));
    }
  }
}

void WindowBuilder::add_frame() {
  const auto has = [options = window_.frame_options](int option) {
    return (options & option) != 0;
  };
  plan_.unit = has(FRAMEOPTION_ROWS)     ? kernel::FRAME_ROWS
               : has(FRAMEOPTION_GROUPS) ? kernel::FRAME_GROUPS
                                         : kernel::FRAME_RANGE;
  plan_.exclusion = has(FRAMEOPTION_EXCLUDE_CURRENT_ROW) ? kernel::EXCLUDE_ROW
                    : has(FRAMEOPTION_EXCLUDE_GROUP)     ? kernel::EXCLUDE_PEERS
                    : has(FRAMEOPTION_EXCLUDE_TIES)      ? kernel::EXCLUDE_OTHER_PEERS
                                                         : kernel::EXCLUDE_NOTHING;
  plan_.start = bound_of(has(FRAMEOPTION_START_UNBOUNDED_PRECEDING), window_.start,
                         has(FRAMEOPTION_START_OFFSET_PRECEDING), has(FRAMEOPTION_RANGE));
  plan_.end = bound_of(has(FRAMEOPTION_END_UNBOUNDED_FOLLOWING), window_.end,
                       has(FRAMEOPTION_END_OFFSET_PRECEDING), has(FRAMEOPTION_RANGE));
}

void WindowBuilder::add_sort_word(kernel::sort_word word) {
  if (plan_.key_words == MAX_SORT_WORDS) throw Declined{"a window has too many keys"};
  plan_.keys[plan_.key_words++] = word;
}

void WindowBuilder::add_text_key(Expr* key, bool is_descending, bool nulls_first) {
  NodeId text = filler_.stored_value_of(key);
  if (sql_type(pg::type_of(key)).oid == BPCHAROID)
    text = words_.graph().call("text_trim_end", kText, {text});
  add_sort_word({static_cast<uint16_t>(rows_.add_own_field(key, text).words.front()), 1,
                 static_cast<uint8_t>(is_descending), static_cast<uint8_t>(nulls_first)});
}

void WindowBuilder::add_partition_key(const GroupKey& key) {
  const Oid type = pg::type_of(key.expression);
  if (!is_computable(type) || find_function(pg::call(get_opcode, key.equality)) == nullptr)
    throw Declined{
        format_text("the device cannot partition by type {}", pg::call(format_type_be, type))};
  if (sql_type(type).device_type == kText) return add_text_key(key.expression, false, false);
  for (const NodeId word :
       exact_words(words_.graph(), filler_.stored_value_of(key.expression), false, false))
    add_sort_word({static_cast<uint16_t>(rows_.add_own_word(word))});
}

void WindowBuilder::add_order_key(const SortKey& key, bool has_range) {
  const bool is_descending = !pg::call(pg::is_less_than, key.ordering);
  if (sql_type(pg::type_of(key.expression)).device_type == kText)
    return add_text_key(key.expression, is_descending, key.nulls_first);
  Graph& graph = words_.graph();
  NodeId value = filler_.stored_value_of(key.expression);
  std::map<kernel::frame_bound*, NodeId> borders;
  std::vector<NodeId*> all{&value};
  for (const auto& [bound, border] :
       {std::pair(&plan_.start, window_.start), std::pair(&plan_.end, window_.end)}) {
    if (has_range && border != nullptr)
      all.push_back(&(borders[bound] = filler_.stored_value_of(border)));
  }
  give_one_form(graph, all);
  for (const NodeId word : exact_words(graph, value, is_descending, key.nulls_first))
    add_sort_word({static_cast<uint16_t>(rows_.add_own_word(word))});
  for (const auto& [bound, border] : borders) {
    const std::vector<NodeId> words = exact_words(graph, border, is_descending, key.nulls_first);
    plan_.value_words = words.size();
    for (const NodeId word : words) bound->first_word = rows_.add_own_word(word) + 1 - words.size();
  }
}

void WindowBuilder::add_pick(const WindowFunction& function, Expr* column) {
  if (plan_.pick_count == MAX_WINDOW_PICKS) throw Declined{"a window has too many functions"};
  kernel::window_pick& pick = plan_.picks[plan_.pick_count++] = {
      .kind = static_cast<uint16_t>(function.result), .words = 1};
  Graph& graph = words_.graph();
  // The result's words start with what stands if no row is picked.
  NodeId otherwise = graph.literal(0);
  if (function.value != nullptr) {
    NodeId value = filler_.stored_value_of(function.value);
    const bool has_default = function.otherwise != nullptr && !is_null_constant(function.otherwise);
    otherwise =
        has_default ? filler_.stored_value_of(function.otherwise) : graph.null(graph.type(value));
    const bool keeps_form = graph.type(value) == graph.type(otherwise);
    give_one_form(graph, {&value, &otherwise});
    const Field& source =
        keeps_form ? rows_.add_copied_field(function.value) : rows_.add_own_field(column, value);
    pick.from_word = source.words.front();
    pick.words = source.words.size();
  }
  if (function.position != nullptr)
    pick.argument_word =
        rows_.add_own_word(to_cell(graph, filler_.stored_value_of(function.position)));
  const Field& result = rows_.add_own_field(column, otherwise);
  pick.to_word = result.words.front();
  results_.emplace_back(&result, 0);
}

void WindowBuilder::add_aggregate(const Aggref* aggregate) {
  if (float_aggregate_of(aggregate->aggfnoid)) context_.check_float_sum(aggregate);
  AggregateInput input{aggregate};
  for (Expr* value : inputs_of(aggregate)) input.values.push_back(filler_.stored_value_of(value));
  aggregates_.aggregates.push_back(lower_aggregate(words_, input));
  if (!sink_.keys.empty())
    throw Declined{"the device has no min or max of that type over a window"};
  plan_.has_aggregates = 1;
  results_.emplace_back(nullptr, aggregates_.aggregates.size() - 1);
}

std::pair<NodeId, StepInput> WindowBuilder::column(const Var* variable, Graph& graph) {
  const auto [field, index] = results_.at(variable->varattno - 1);
  if (field != nullptr) {
    return {from_cells(graph, *field, kSource), {.read = [stored = field](const HostRow& row) {
              return stored->read(row.words, row.heap, row.escapes);
            }}};
  }
  const LoweredAggregate& aggregate = aggregates_.aggregates.at(index);
  return {
      aggregate.value ? aggregate.value(graph)
                      : unsure_value(graph, sql_type(variable->vartype).device_type),
      {.read = [&groups = aggregates_, position = index](const HostRow& row) {
        return groups.aggregates[position].finish({groups.layout.shape, row.words, row.heap}, {});
      }}};
}

void WindowBuilder::add_group_words() {
  if (plan_.has_aggregates == 0) return;
  // A layout without keys is not taken for a group's.
  const uint32_t keys = rows_.add_own_word(words_.graph().literal(0)) + 1;
  for (const NodeId word : sink_.sums) rows_.add_own_word(word);
  for (const NodeId word : sink_.maxima) rows_.add_own_word(word);
  aggregates_.layout.shape = {keys, static_cast<uint32_t>(keys + sink_.sums.size())};
}

void WindowBuilder::finish() {
  Program& program = context_.plan.program;
  RelationPlan& relation = program.relations[rows_.id()];
  aggregates_.layout.shape.words = relation.layout.words();
  relation.layout.shape = aggregates_.layout.shape;
  relation.window = program.windows.size();
  program.windows.push_back(plan_);
}

}  // namespace offload
