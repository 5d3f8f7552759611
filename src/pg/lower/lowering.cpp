#include "pg/lower/lowering.h"

#include <algorithm>

#include "pg/lower/expression_review.h"
#include "pg/lower/forms.h"
#include "pg/lower/hoisting.h"
#include "pg/lower/host_columns.h"
#include "pg/lower/limits.h"
#include "pg/lower/registry.h"
#include "pg/lower/unsupported.h"
#include "pg/sources/raw_reader.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <parser/parse_coerce.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

bool reads_host_column(const LoweredScan& scan, NodeId root) {
  const Graph& graph = scan.pipeline.graph;
  return std::ranges::any_of(graph.reachable({root}), [&](NodeId id) {
    return graph[id].op == Op::Column && scan.columns[graph[id].number].computed;
  });
}

// Returns whether the condition can be tested on a tuple with nothing else at hand, and its errors
// be caught.
bool is_quick_on_host(Expr* condition, Index table) {
  if (needs_executor(condition, table)) return false;
  const std::optional<ExpressionReview> review =
      review_expression(condition, {.allows_columns = true, .most_bytes = kMaxHarmlessBytes});
  return review && review->work <= kMaxRowWork;
}

NodeId lower_column(Lowering& lowering, Var column) {
  // A domain's column is stored as its base type's.
  column.vartype = pg::call(getBaseTypeAndTypmod, column.vartype, &column.vartypmod);
  return sql_type(column.vartype).column(lowering, column);
}

}  // namespace

void Lowering::add_condition(Expr* condition, bool keeps_place) {
  LoweredScan before = scan_;
  try {
    add_final_condition(condition, keeps_place);
    check_scan_size(scan_);
  } catch (const Declined&) {
    scan_ = std::move(before);
    std::erase(conditions_, condition);
    std::erase(quick_conditions_, condition);
    lowered_.clear();
    lowered_in_order_.clear();
    throw;
  }
}

void Lowering::add_final_condition(Expr* condition, bool keeps_place) {
  check_room_for_condition(scan_);
  check_condition_size(condition);
  NodeId node = lower_as(condition, kBoolean);
  if (reads_host_column(scan_, node)) {
    // The column may hold an error, which no other condition may get past.
    const auto yes = [](Datum, ArgumentWriter& out) { out.set_words(1); };
    node = graph().both(argument(nullptr, kBoolean, yes, kRaises), node);
    keeps_place = true;
  }
  scan_.pipeline.last_conditions().push_back({node, keeps_place});
  if (quick_conditions_.size() == conditions_.size() && is_quick_on_host(condition, table_))
    quick_conditions_.push_back(condition);
  conditions_.push_back(condition);
}

AttrNumber Lowering::add_input(NodeId node) {
  inputs_.push_back(node);
  return static_cast<AttrNumber>(inputs_.size());
}

std::optional<NodeId> Lowering::input_node(const Expr* expression) const {
  if (!IsA(expression, Var) || pg::as<Var>(expression)->varno != INNER_VAR) return std::nullopt;
  return inputs_.at(pg::as<Var>(expression)->varattno - 1);
}

NodeId Lowering::source_of_nulls(NodeId node) const {
  const Graph& nodes = scan_.pipeline.graph;
  // Only the encoder of a list or an enum makes a null of a constant.
  const auto is_never_null = [&](NodeId id) {
    if (nodes[id].op != Op::Argument) return nodes[id].op == Op::Literal;
    Expr* expression = scan_.arguments[nodes[id].number].expression;
    return expression != nullptr && constant_value(expression) &&
           pg::call(TypeCategory, pg::type_of(expression)) == TYPCATEGORY_NUMERIC;
  };
  while (nodes[node].op == Op::Call) {
    std::vector<NodeId> inputs = nodes[node].inputs;
    std::erase_if(inputs, is_never_null);
    if (inputs.size() != 1) break;
    node = inputs.front();
  }
  return node;
}

NodeId Lowering::lower_or_undo(Expr* expression) {
  const Mark start = mark();
  try {
    return lower(expression);
  } catch (const Declined&) {
    undo(start);
    throw;
  }
}

Lowering::Mark Lowering::mark() const {
  return {scan_.columns.size(), scan_.arguments.size(), scan_.host_expressions.size(),
          lowered_in_order_.size()};
}

// The nodes that were made since the mark stay in the graph, where nothing reaches them.
void Lowering::undo(const Mark& since) {
  scan_.columns.resize(since.columns);
  scan_.arguments.resize(since.arguments);
  scan_.host_expressions.resize(since.host_expressions);
  for (; lowered_in_order_.size() > since.lowered; lowered_in_order_.pop_back())
    lowered_.erase(lowered_in_order_.back());
}

NodeId Lowering::lower(Expr* expression) { return lower(expression, enclosing_.empty()); }

NodeId Lowering::lower(Expr* expression, bool wants_exact) {
  const bool has_host = options_.host_columns != HostColumns::None;
  wants_exact = wants_exact && has_host;
  if (const auto found = lowered_.find(lowered_twin(expression)); found != lowered_.end()) {
    const bool is_stand_in = IsA(expression, Var);
    if (is_stand_in || !wants_exact || graph().type(found->second) != kBounded)
      return found->second;
  }
  try {
    const NodeId node =
        has_host ? lower_or_fall_back(expression, wants_exact) : lower_uncached(expression);
    remember(expression, node);
    return node;
  } catch (Declined& declined) {
    if (declined.culprit == nullptr && !IsA(without_relabelling(expression), Var) &&
        !is_argument(expression))
      declined.culprit = expression;
    throw;
  }
}

// Constants are arguments, so the graph cannot tell that two calls on equal ones are the same.
// Equal constants alone stay apart, or a kernel would depend on their values.
const Expr* Lowering::lowered_twin(const Expr* expression) const {
  if (lowered_.contains(expression) ||
      (!IsA(expression, OpExpr) && !IsA(expression, FuncExpr) && !IsA(expression, CaseExpr)))
    return expression;
  const Expr* twin = pg::call([&] {
    for (const Expr* earlier : lowered_in_order_) {
      if (equal(earlier, expression)) return earlier;
    }
    return expression;
  });
  const auto is_stand_in = [](Node* node) {
    return IsA(node, Var) && pg::as<Var>(node)->varno == 0;
  };
  return twin != expression && pg::any_node(expression, is_stand_in) ? expression : twin;
}

void Lowering::remember(const Expr* expression, NodeId node) {
  lowered_[expression] = node;
  lowered_in_order_.push_back(expression);
}

// What the host cannot take is declined, and the expression around it gets its turn.
NodeId Lowering::lower_or_fall_back(Expr* expression, bool wants_exact) {
  const Mark start = mark();
  NodeId node = 0;
  enclosing_.push_back(expression);
  try {
    node = lower_uncached(expression);
  } catch (Declined& declined) {
    enclosing_.pop_back();
    if (const std::optional<NodeId> column = lower_on_host(expression, start)) return *column;
    if (enclosing_.empty()) {
      declined.reason +=
          ", and " +
          why_not_on_host(expression, table_)
              .value_or(options_.host_columns == HostColumns::Hidden
                            ? "the host would compute it for rows that row security or a security "
                              "barrier hides"
                            : "the host cannot compute it for just the rows that need it");
    }
    throw;
  }
  enclosing_.pop_back();
  if (!wants_exact || graph().type(node) != kBounded) return node;
  return lower_on_host(expression, start).value_or(node);
}

std::optional<NodeId> Lowering::lower_on_host(Expr* expression, const Mark& since) {
  const Oid type = pg::type_of(expression);
  if (options_.host_columns == HostColumns::Hidden || !has_sql_type(type) ||
      why_not_on_host(expression, table_))
    return std::nullopt;
  std::optional<HostExpression> wanted =
      describe_for_host(expression, table_, conditions_, options_.parameters);
  // Within CASE, AND and their kin, only the whole of them says which rows reach the expression.
  if (!wanted || (wanted->is_guarded && (options_.host_columns != HostColumns::Any ||
                                         std::ranges::any_of(enclosing_, is_lazy))))
    return std::nullopt;

  undo(since);
  // A host expression that was added earlier has no more guards, so it covers these rows too.
  auto& known = scan_.host_expressions;
  const auto same = std::ranges::find_if(
      known, [&](const auto& other) { return pg::call(equal, other->expression, expression); });
  computing_ = same != known.end()
                   ? *same
                   : known.emplace_back(std::make_shared<HostExpression>(std::move(*wanted)));
  const Var* column = pg::call(makeVar, table_, computing_->attributes.front(), type,
                               pg::call(exprTypmod, pg::as<Node>(expression)),
                               pg::call(exprCollation, pg::as<Node>(expression)), 0);
  const NodeId node = lower_column(*this, *column);
  computing_ = nullptr;
  return node;
}

NodeId Lowering::lower_uncached(Expr* expression) {
  if (is_argument(expression)) return sql_type(pg::type_of(expression)).argument(*this, expression);
  switch (nodeTag(expression)) {
    case T_Var: return lower_variable(pg::as<Var>(expression));
    case T_FuncExpr:
    case T_OpExpr: {
      const Invocation call = as_invocation(expression);
      return lower_call(call.function, call.arguments, call.collation);
    }
    case T_RelabelType:
      if (const std::optional<NodeId> bytes = lower_stored_bytes(pg::as<RelabelType>(expression)))
        return *bytes;
      [[fallthrough]];
    default: return lower_form(*this, expression);
  }
}

// A value of a type that the device lacks can be relabelled as the text or the bigint that it is
// carried as.
std::optional<NodeId> Lowering::lower_stored_bytes(const RelabelType* relabelled) {
  Expr* value = without_relabelling(relabelled->arg);
  const Oid type = pg::type_of(value);
  if (!IsA(value, Var) || (has_sql_type(type) && sql_type(type).oid != JSONBOID))
    return std::nullopt;
  const RawFormat format = RawFormat::of(type);
  if (relabelled->resulttype != (format.by_value ? INT8OID : TEXTOID)) return std::nullopt;
  const Var* own = own_column(value);
  return own != nullptr ? column(format.source(own->varattno), format.by_value ? kInteger : kText)
                        : input_node(value);
}

NodeId Lowering::lower_as(Expr* expression, Type type) {
  const NodeId node = lower(expression, type != kBounded);
  if (graph().type(node) == type) return node;
  if (graph().type(node) == kBounded) throw Declined{kInexactReason, kInexactAdvice};
  throw Declined{"it uses a value in a way that the device does not support"};
}

NodeId Lowering::lower_call(Oid function, const std::vector<Expr*>& arguments, Oid collation) {
  const Function* row = find_function(function);
  if (row == nullptr) throw unsupported_function(function, arguments);
  return row->rule(*this, Call{*row, arguments, collation});
}

const Var* Lowering::own_column(const Expr* expression) const {
  if (!IsA(expression, Var)) return nullptr;
  const auto* variable = pg::as<Var>(expression);
  const bool is_own = static_cast<Index>(variable->varno) == table_ && variable->varlevelsup == 0;
  return is_own && variable->varattno > 0 ? variable : nullptr;
}

NodeId Lowering::lower_variable(const Var* variable) {
  if (const std::optional<NodeId> input = input_node(&variable->xpr)) {
    if (sql_type(variable->vartype).oid != JSONBOID) return *input;
    throw Declined{"it looks into a jsonb value after a join or a grouping has passed it on"};
  }
  if (own_column(&variable->xpr) == nullptr) {
    throw Declined{variable->varattno <= 0 ? "it refers to a system column or to the whole row"
                                           : "it refers to another table"};
  }
  return lower_column(*this, *variable);
}

NodeId Lowering::column(ColumnSource source, Type type) {
  source.computed = computing_;
  std::vector<ColumnSource>& columns = scan_.columns;
  const size_t index = std::ranges::find_if(columns,
                                            [&](const ColumnSource& other) {
                                              return other.attribute == source.attribute &&
                                                     other.form == source.form &&
                                                     other.computed == source.computed;
                                            }) -
                       columns.begin();
  if (index == columns.size()) {
    if (!quick_conditions_.empty()) {
      HostExpression all{.expression = pg::make_and(quick_conditions_),
                         .parameters = options_.parameters};
      for (const Var* input : pg::variables_in(all.expression))
        all.attributes.push_back(input->varattno);
      source.precondition = std::make_shared<const HostExpression>(std::move(all));
    }
    columns.push_back(std::move(source));
  }
  return graph().column(index, type);
}

NodeId Lowering::argument(Expr* expression, Type type, ArgumentEncoder encode, Traits traits) {
  if (expression != nullptr && can_fail(expression)) traits |= kRaises;
  scan_.arguments.push_back({expression, std::move(encode)});
  return graph().argument(scan_.arguments.size() - 1, type, traits);
}

Expr* Lowering::stand_in(NodeId node, Oid type) {
  auto* variable = pg::as<Expr>(pg::call(makeVar, 0, InvalidAttrNumber, type, -1, InvalidOid, 0));
  remember(variable, node);
  return variable;
}

Invocation as_invocation(Expr* expression) {
  if (IsA(expression, FuncExpr)) {
    const auto* call = pg::as<FuncExpr>(expression);
    return {call->funcid, pg::elements<Expr>(call->args), call->inputcollid};
  }
  if (!IsA(expression, OpExpr)) return {};
  auto* call = pg::as<OpExpr>(expression);
  pg::call(set_opfuncid, call);
  return {call->opfuncid, pg::elements<Expr>(call->args), call->inputcollid};
}

std::optional<Datum> constant_value(Expr* expression) {
  expression = without_relabelling(expression);
  if (!IsA(expression, Const) || pg::as<Const>(expression)->constisnull) return std::nullopt;
  return pg::as<Const>(expression)->constvalue;
}

bool is_null_constant(Expr* expression) {
  expression = without_relabelling(expression);
  return IsA(expression, Const) && pg::as<Const>(expression)->constisnull;
}

}  // namespace offload
