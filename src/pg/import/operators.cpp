#include "pg/import/operators.h"

#include <algorithm>
#include <span>

extern "C" {
#include <access/nbtree.h>
#include <optimizer/clauses.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

// Subqueries within subqueries can multiply the operators.
constexpr size_t kMaxOperators = 50'000;

size_t passed_inputs(const Operator& op) {
  if (const auto* join = op.as<JoinOperator>()) {
    const bool hides_build = join->kind == JoinKind::Semi || join->kind == JoinKind::Anti ||
                             join->kind == JoinKind::Mark;
    return hides_build ? 1 : 2;
  }
  if (const auto* group = op.as<GroupOperator>()) return group->passes_input ? 1 : 0;
  if (const auto* all = op.as<UnionOperator>()) return all->passes_input ? 1 : 0;
  return op.as<HostOperator>() != nullptr ? 0 : op.inputs.size();
}

// Returns the type's operator, and the function by which its B-trees learn whether equal values are
// identical.
std::pair<Oid, Oid> equality_of(Oid type) {
  const TypeCacheEntry* entry =
      pg::call(lookup_type_cache, type, TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
  if (entry->btree_opf == InvalidOid) return {};
  return {entry->eq_opr, pg::call(get_opfamily_proc, entry->btree_opf, entry->btree_opintype,
                                  entry->btree_opintype, BTEQUALIMAGE_PROC)};
}

}  // namespace

bool Operator::provides(int column_id) const {
  return std::ranges::find(visible, column_id) != visible.end();
}

bool Operator::covers(const Expr* expression) const {
  return std::ranges::all_of(pg::variables_in(expression),
                             [&](const Var* column) { return provides(column->varno); });
}

bool Operator::has_any_of(const Expr* expression) const {
  return std::ranges::any_of(pg::variables_in(expression),
                             [&](const Var* column) { return provides(column->varno); });
}

void for_each_own_expression(Operator& op, const std::function<void(Expr*&)>& visit) {
  if (auto* scan = std::get_if<ScanOperator>(&op.detail))
    std::ranges::for_each(scan->conditions, visit);
  if (auto* join = std::get_if<JoinOperator>(&op.detail))
    std::ranges::for_each(join->clauses, visit);
  if (auto* all = std::get_if<UnionOperator>(&op.detail)) {
    for (auto& [attribute, values] : all->columns) std::ranges::for_each(values, visit);
  }
  if (auto* group = std::get_if<GroupOperator>(&op.detail)) {
    for (GroupKey& key : group->keys) visit(key.expression);
    for (Aggref*& aggregate : group->aggregates) {
      Expr* expression = &aggregate->xpr;
      visit(expression);
      aggregate = pg::as<Aggref>(expression);
    }
  }
  if (auto* window = std::get_if<WindowOperator>(&op.detail)) {
    const auto visit_any = [&](Expr*& expression) {
      if (expression != nullptr) visit(expression);
    };
    for (GroupKey& key : window->partition) visit(key.expression);
    for (SortKey& key : window->order) visit(key.expression);
    for (SortKey& key : window->tie_breakers) visit(key.expression);
    visit_any(window->start);
    visit_any(window->end);
    for (WindowFunction& function : window->functions) {
      visit_any(function.value);
      visit_any(function.position);
      visit_any(function.otherwise);
    }
  }
}

Expr* WindowOperator::column(int id, size_t function) const {
  const Expr* value = functions.at(function).value;
  if (value == nullptr) return pg::make_variable(id, function + 1, INT8OID);
  Expr* column = pg::make_variable(id, function + 1, value);
  if (functions[function].otherwise != nullptr) pg::as<Var>(column)->vartypmod = -1;
  return column;
}

const Operator* OperatorPool::make(OperatorDetail detail, std::vector<const Operator*> inputs,
                                   const ::Plan* origin) {
  owners_.push_back(nullptr);
  return revise(
      {static_cast<int>(owners_.size() - 1), std::move(detail), std::move(inputs), {}, origin});
}

const Operator* OperatorPool::revise(Operator changed) {
  if (operators_.size() == kMaxOperators) throw Declined{"the plan has too many steps"};
  changed.visible = {changed.id};
  for (const Operator* input : std::span(changed.inputs).first(passed_inputs(changed)))
    changed.visible.insert(changed.visible.end(), input->visible.begin(), input->visible.end());
  const Operator* added = &operators_.emplace_back(std::move(changed));
  return owners_[added->id] = added;
}

const Operator* OperatorPool::with_filters(const Operator* input,
                                           const std::vector<Expr*>& filters) {
  if (filters.empty()) return input;
  // A copy of a MaterializeOperator would be computed again.
  if (input->as<MaterializeOperator>() != nullptr)
    input = make(UnionOperator{.passes_input = true}, {input}, input->origin);
  Operator filtered = *input;
  filtered.filters.insert(filtered.filters.end(), filters.begin(), filters.end());
  return revise(std::move(filtered));
}

const Operator* OperatorPool::join(JoinKind kind, const Operator* probe, const Operator* build,
                                   std::vector<Expr*> clauses, const ::Plan* origin) {
  return make(JoinOperator{kind, std::move(clauses)}, {probe, build}, origin);
}

Expr* OperatorPool::definition_of(const Var* column) const {
  const Operator& owner = owner_of(column);
  if (const auto* all = owner.as<UnionOperator>()) return all->columns.at(column->varattno).front();
  const auto* group = owner.as<GroupOperator>();
  if (group == nullptr) return nullptr;
  if (column->varattno < GroupOperator::kFirstAggregate)
    return group->keys.at(column->varattno - 1).expression;
  return &group->aggregates.at(column->varattno - GroupOperator::kFirstAggregate)->xpr;
}

std::vector<Expr*> aggregate_columns(int id, const std::vector<Aggref*>& aggregates) {
  std::vector<Expr*> columns;
  columns.reserve(aggregates.size());
  for (const Aggref* one : aggregates)
    columns.push_back(
        pg::make_variable(id, GroupOperator::kFirstAggregate + columns.size(), &one->xpr));
  return columns;
}

Expr* in_terms_of_input(const Operator& all, size_t input, Expr* expression) {
  return pg::transform(expression, [&](Expr* part) -> Expr* {
    if (!IsA(part, Var) || pg::as<Var>(part)->varno != all.id) return nullptr;
    return all.as<UnionOperator>()->columns.at(pg::as<Var>(part)->varattno).at(input);
  });
}

std::optional<Equality> as_equality(Expr* clause) {
  const bool is_negated = is_notclause(clause);
  if (is_negated) clause = get_notclausearg(clause);
  if (nodeTag(clause) != (is_negated ? T_DistinctExpr : T_OpExpr)) return std::nullopt;
  const auto* call = pg::as<OpExpr>(clause);
  if (list_length(call->args) != 2) return std::nullopt;
  Expr* left = pg::as<Expr>(linitial(call->args));
  if (!pg::call(op_hashjoinable, call->opno, pg::type_of(left))) return std::nullopt;
  return Equality{call, left, pg::as<Expr>(lsecond(call->args)), is_negated};
}

std::optional<Equality> equality_between(Expr* clause, const Operator& probe,
                                         const Operator& build) {
  std::optional<Equality> equality = as_equality(clause);
  for (int turn = 0; equality && turn < 2; ++turn) {
    if (probe.covers(equality->left) && build.covers(equality->right) &&
        build.has_any_of(equality->right))
      return equality;
    std::swap(equality->left, equality->right);
  }
  return std::nullopt;
}

Oid identity_operator(const Expr* expression) {
  int32 typmod = pg::call(exprTypmod, pg::as<Node>(expression));
  const Oid type = pg::call(getBaseTypeAndTypmod, pg::type_of(expression), &typmod);
  if (type == INTERVALOID || ((type == NUMERICOID || type == BPCHAROID) && typmod < 0))
    return InvalidOid;
  const auto [equality, promise] = equality_of(type);
  const Oid collation = pg::collation_of(expression);
  const bool is_identity =
      type == NUMERICOID || promise == F_BTEQUALIMAGE ||
      (promise == F_BTVARSTREQUALIMAGE &&
       (collation == InvalidOid || pg::call(get_collation_isdeterministic, collation)));
  return is_identity ? equality : InvalidOid;
}

Oid bytewise_equality(Oid type) {
  const auto [equality, promise] = equality_of(pg::call(getBaseType, type));
  return promise == F_BTEQUALIMAGE ? equality : InvalidOid;
}

bool is_strict_in(const Expr* expression, const Operator& side) {
  return side.has_any_of(expression) &&
         !pg::call(contain_nonstrict_functions, pg::as<Node>(expression));
}

}  // namespace offload
