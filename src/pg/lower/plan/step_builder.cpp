// A step's source, its conditions, and how it comes by the columns of its expressions.
#include <algorithm>

#include "pg/lower/functions/numeric_forms.h"
#include "pg/lower/limits.h"
#include "pg/lower/plan/builders.h"
#include "pg/lower/plan/window_builder.h"
#include "pg/lower/sort_keys.h"

extern "C" {
#include <utils/builtins.h>
}

namespace offload {
namespace {

Type form_of_upload(const Var* column) {
  if (!is_computable(column->vartype))
    return RawFormat::of(column->vartype).by_value ? kInteger : kText;
  const Type form = sql_type(column->vartype).device_type;
  const std::optional<NumericTypmod> typmod =
      form == kNumeric ? NumericTypmod::of(column->vartypmod) : std::nullopt;
  return typmod && typmod->suits_decimal() ? decimal_type(typmod->scale()) : form;
}

bool is_cheap_to_carry(const Var* column) {
  return is_computable(column->vartype) && sql_type(column->vartype).device_type != kText;
}

}  // namespace

StepBuilder::StepBuilder(LoweringContext& context, const Operator& op, RowsBuilder* rows,
                         GroupsBuilder* groups)
    : context_(context),
      lowering_(op.id, {.parameters = context.parameters}),
      groups_(groups),
      sides_{{&op, rows, kSource}},
      hides_rows_(context.facts.has_security_barrier) {
  if (rows != nullptr) program_step_.source = rows->id();
  if (groups != nullptr) {
    step_.source_groups = &groups->lowered();
    program_step_.source = groups->lowered().merged.value_or(groups->lowered().relation);
    // The host has the rest of some groups.
    Graph& graph = lowering_.graph();
    const NodeId is_whole =
        graph.compare(Comparison::Equal, graph.word(kHostGroup), graph.literal(0));
    pipeline().conditions.push_back({graph.either(is_whole, unsure_value(graph, kBoolean))});
  }
  if (!program_step_.source) step_.leaf = &op;
  if (program_step_.source || op.as<ScanOperator>() == nullptr) {
    pipeline().has_kernel = program_step_.source.has_value();
  } else {
    add_scan_conditions(*op.as<ScanOperator>());
  }
}

void StepBuilder::add_scan_conditions(const ScanOperator& scan) {
  step_.is_speculative = scan.is_speculative;
  for (size_t index = 0; index < scan.conditions.size(); ++index) {
    hides_rows_ = hides_rows_ || (scan.hides_rows && index >= scan.policies);
    allow_host_columns(!scan.hides_rows);
    lowering_.add_final_condition(scan.conditions[index],
                                  scan.hides_rows && index >= scan.policies);
    step_.conditions.push_back(scan.conditions[index]);
  }
  hides_rows_ = hides_rows_ || scan.hides_rows;
}

// The host computes for every row that it reads, or at best for those that the conditions keep.
void StepBuilder::allow_host_columns(bool may_be_guarded) {
  const bool has_table = step_.leaf_as<ScanOperator>() != nullptr;
  may_be_guarded = may_be_guarded && !step_.is_speculative && sides_.size() == 1;
  lowering_.allow_host_columns(!has_table       ? HostColumns::None
                               : hides_rows_    ? HostColumns::Hidden
                               : may_be_guarded ? HostColumns::Any
                                                : HostColumns::Harmless);
}

void StepBuilder::add_filter(Expr* condition) {
  check_condition_size(condition);
  Expr* own = localize(condition);
  allow_host_columns(false);
  lowering_.add_final_condition(own, hides_rows_);
  (step_.joins.empty() ? step_.conditions : step_.joins.back().filters).push_back(own);
}

const StepBuilder::Side* StepBuilder::side_of(const Var* column) const {
  const auto side = std::ranges::find_if(sides_, [&](const Side& one) {
    return one.join_id == column->varno || (one.is_visible && one.op->provides(column->varno));
  });
  if (side == sides_.end()) throw std::logic_error("a column is out of reach");
  return &*side;
}

Expr* StepBuilder::localize(Expr* expression) {
  for (size_t index = renamings_.size(); index-- > 0;)
    expression = in_terms_of_input(*renamings_[index], 0, expression);
  return pg::transform(expression, [&](Expr* part) {
    if (IsA(part, SubPlan)) throw Declined{"it has a subquery that is not available on the device"};
    if (IsA(part, Var)) return localize_column(pg::as<Var>(part));
    Expr* key = push_into_groups(part);
    return key != nullptr ? key : push_down(part);
  });
}

Expr* StepBuilder::localize_column(Var* column) {
  const Side& side = *side_of(column);
  if (side.join_id == column->varno)
    return input_for(side, side.rows->field(pg::make_boolean(true)));
  const bool is_of_window = window_ != nullptr && column->varno == sides_.front().op->id;
  if (side.rows != nullptr && !is_of_window) return input_for(side, side.rows->field(&column->xpr));
  if (groups_ == nullptr && side.op->as<ScanOperator>() != nullptr &&
      column->varattno != ScanOperator::kRowId)
    return &column->xpr;

  Expr*& known = column_inputs_[{column->varno, column->varattno}];
  if (known != nullptr) return known;
  Graph& graph = lowering_.graph();
  if (groups_ != nullptr || is_of_window) {
    auto [node, input] =
        is_of_window ? window_->column(column, graph) : groups_->column(column, graph);
    input.join = kSource;
    return known = add_input(&column->xpr, node, std::move(input));
  }
  // What the host sends has no kernel, so its nodes only tell the forms.
  const bool is_row_id = column->varattno == ScanOperator::kRowId;
  const NodeId node =
      is_row_id ? graph.row_id() : graph.column(column->varattno, form_of_upload(column));
  return known = add_input(&column->xpr, node, {.join = kSource, .attribute = column->varattno});
}

// What is made from one side's texts or documents alone is computed there, once for each of its
// rows, and stored in their place.
Expr* StepBuilder::push_down(Expr* expression) {
  if (context_.facts.has_security_barrier || IsA(expression, RelabelType)) return nullptr;
  const std::vector<Var*> columns = pg::variables_in(expression);
  if (std::ranges::all_of(columns, is_cheap_to_carry)) return nullptr;
  const Side* side = side_of(columns.front());
  const auto is_its_own = [&](const Var* column) {
    return side_of(column) == side && column->varno != side->join_id &&
           (window_ == nullptr || column->varno != sides_.front().op->id);
  };
  const auto has_no_meaning_alone = [](Node* node) {
    return IsA(node, CaseTestExpr) || IsA(node, SubPlan);
  };
  if (side->rows == nullptr || !std::ranges::all_of(columns, is_its_own) ||
      (!IsA(expression, CaseExpr) && pg::any_node(expression, has_no_meaning_alone)) ||
      !is_computable(pg::type_of(expression)) ||
      (side->is_nullable && !is_strict_in(expression, *side->op)))
    return nullptr;
  try {
    return input_for(*side, side->rows->field(expression, true));
  } catch (const Declined&) {
    return nullptr;
  }
}

// Only a scan can have the host make a sort key.
Expr* StepBuilder::push_into_groups(Expr* expression) {
  if (groups_ == nullptr || !is_sort_key(expression) || !sides_.front().op->covers(expression))
    return nullptr;
  auto [node, input] = groups_->dependent_key(expression, lowering_.graph());
  input.join = kSource;
  return add_input(expression, node, std::move(input));
}

Expr* StepBuilder::input_for(const Side& side, const Field& field) {
  Expr*& known = field_inputs_[{side.join, &field}];
  if (known != nullptr) return known;
  return known = add_input(field.expression, from_cells(lowering_.graph(), field, side.join),
                           {.join = side.join, .read = [&field](const HostRow& row) {
                              return field.read(row.words, row.heap, row.escapes);
                            }});
}

Expr* StepBuilder::add_input(const Expr* like, NodeId node, StepInput input) {
  input.variable = pg::make_variable(INNER_VAR, lowering_.add_input(node), like);
  return step_.inputs.emplace_back(std::move(input)).variable;
}

Expr* StepBuilder::prepare(Expr* expression) {
  check_condition_size(expression);
  Expr* own = localize(expression);
  allow_host_columns(true);
  return own;
}

StepValue StepBuilder::computed_value_of(Expr* expression) {
  Expr* own = prepare(expression);
  return {own, lowering_.lower(own)};
}

NodeId StepBuilder::stored_value_of(Expr* expression) {
  if (pg::variables_in(expression).empty()) return value_of(expression).node;
  const Side& source = sides_.front();
  return lowering_.input_node(input_for(source, source.rows->field(expression, true))).value();
}

StepValue StepBuilder::value_of(Expr* expression, bool is_pushed) {
  const Oid type = pg::type_of(expression);
  if (is_computable(type)) {
    check_condition_size(expression);
    Expr* own = localize(expression);
    allow_host_columns(!is_pushed);
    return {own, lowering_.lower_or_undo(own)};
  }

  const RawFormat format = RawFormat::of(type);
  const Type form = format.by_value ? kInteger : kText;
  Expr* own = localize(pg::without_relabelling(expression));
  if (is_null_constant(own)) return {own, lowering_.graph().null(form)};
  if (const std::optional<NodeId> input = lowering_.input_node(own)) return {own, *input};
  const Var* column = lowering_.own_column(own);
  if (column == nullptr || format.length < -1) {
    throw Declined{format_text("it passes on a computed value or a system column of type {}",
                               pg::call(format_type_be, type))};
  }
  return {own, lowering_.column(format.source(column->varattno), form)};
}

bool StepBuilder::is_idle() const {
  return program_step_.source && step_.conditions.empty() && step_.joins.empty();
}

void StepBuilder::finish(size_t position, std::optional<RelationId> target) {
  Program& program = context_.plan.program;
  if (pipeline().has_kernel) check_scan_size(lowering_.scan());
  program_step_.pipeline = std::move(pipeline());
  // A graph is quicker to copy without its index.
  program_step_.pipeline.graph = Graph(program_step_.pipeline.graph.nodes());
  program_step_.pipeline.hides_rows = hides_rows_;
  if (program_step_.source)
    program_step_.pipeline.source = program.relations[*program_step_.source].layout.shape;
  program_step_.target = target;
  step_.scan = std::move(lowering_.scan());
  program.steps.at(position) = std::move(program_step_);
  context_.plan.steps.at(position) = std::move(step_);
}

}  // namespace offload
