#include "pg/lower/plan/host_rewriter.h"

#include <algorithm>

#include "pg/import/host_joins.h"
#include "pg/lower/expression_review.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/plan/coarse_arguments.h"
#include "pg/lower/plan/fields.h"
#include "pg/lower/sort_keys.h"

extern "C" {
#include <catalog/pg_operator_d.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

// With fewer rows for each value, ranking the values takes PostgreSQL about as long as sorting the
// rows.
constexpr double kRowsPerRankedValue = 8;

// A call with only its constants, which is the same wherever its other arguments come from.
Expr* outline_of(Expr* expression) {
  return pg::transform_children(expression, [](Expr* part) -> Expr* {
    if (IsA(part, Const) || IsA(part, CaseWhen) || IsA(part, List)) return nullptr;
    return pg::as<Expr>(pg::call(makeNullConst, pg::type_of(part), -1, InvalidOid));
  });
}

bool may_be_computed_apart(Expr* expression) {
  const auto needs_context = [](Node* node) {
    return IsA(node, CaseTestExpr) || IsA(node, SubPlan);
  };
  return !is_sort_key(expression) && !pg::any_node(expression, needs_context) &&
         review_expression(expression, {.allows_columns = true});
}

bool has_exact_words(const SortKey& key) {
  const Oid type = pg::call(getBaseType, pg::type_of(key.expression));
  if (!is_computable(type) || sql_type(type).oid == ANYENUMOID) return false;
  const TypeCacheEntry* order =
      pg::call(lookup_type_cache, type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
  return (key.ordering == order->lt_opr || key.ordering == order->gt_opr) &&
         (sql_type(type).device_type != kText || sorts_by_bytes(key.collation));
}

}  // namespace

bool Culprits::add(Expr* expression) {
  if (contains(expression) || !may_be_computed_apart(expression)) return false;
  outlines_.push_back(outline_of(expression));
  return true;
}

bool Culprits::contains(Expr* expression) const {
  return std::ranges::any_of(outlines_, [&](const Expr* outline) {
    return nodeTag(outline) == nodeTag(expression) && pg::is_equal(outline, outline_of(expression));
  });
}

const Operator* HostRewriter::rewrite(const Operator* op) {
  if (const auto known = done_.find(op); known != done_.end()) return known->second;
  try {
    const Operator* result = rewrite_once(*op);
    if (result != op) estimator_.set_rows(*result, estimator_.rows(*op));
    return done_[op] = result;
  } catch (Declined& declined) {
    if (declined.node == nullptr) declined.node = op->origin;
    throw;
  }
}

const Operator* HostRewriter::rewrite_once(const Operator& original) {
  Operator op = original;
  for (const Operator*& input : op.inputs) input = rewrite(input);
  origin_ = op.origin;
  bool has_changed = false;
  const auto needs_host = [&](const Expr* condition) { return has_culprit(condition); };
  // The conditions from the first that needs the host on are tested after the host's results have
  // been joined.
  std::vector<Expr*> later;
  const auto postpone = [&](std::vector<Expr*>& conditions, bool takes_all) {
    const auto first =
        takes_all ? conditions.begin() : std::ranges::find_if(conditions, needs_host);
    later.insert(later.end(), first, conditions.end());
    conditions.erase(first, conditions.end());
  };

  if (auto* scan = std::get_if<ScanOperator>(&op.detail)) {
    if (!scan->hides_rows) postpone(scan->conditions, false);
  } else if (auto* join = std::get_if<JoinOperator>(&op.detail)) {
    rewrite_join(op);
    has_changed = join->clauses != original.as<JoinOperator>()->clauses;
    if (join->kind == JoinKind::Inner) {
      std::ranges::copy_if(join->clauses, std::back_inserter(later), needs_host);
      std::erase_if(join->clauses, needs_host);
    }
  } else if (auto* all = std::get_if<UnionOperator>(&op.detail)) {
    for (auto& [attribute, values] : all->columns) {
      for (size_t member = 0; member < values.size(); ++member)
        values[member] = without_culprits(values[member], op.inputs[member]);
    }
  } else {
    for_each_own_expression(op,
                            [&](Expr*& one) { one = without_culprits(one, op.inputs.front()); });
  }
  const auto groupable = [&](GroupKey& key) {
    const Expr* before = key.expression;
    make_groupable(key, op.inputs.front());
    has_changed = has_changed || key.expression != before;
  };
  if (auto* group = std::get_if<GroupOperator>(&op.detail))
    std::ranges::for_each(group->keys, groupable);
  if (auto* window = std::get_if<WindowOperator>(&op.detail)) {
    std::ranges::for_each(window->partition, groupable);
    for (SortKey& key : window->order) make_sortable(key, op.inputs.front());
    for (SortKey& key : window->tie_breakers) make_sortable(key, op.inputs.front());
  }
  postpone(op.filters, !later.empty());
  if (!has_changed && later.empty() && op.inputs == original.inputs) return &original;

  const Operator* result = pool_.revise(std::move(op));
  estimator_.set_rows(*result, estimator_.rows(original));
  for (Expr* condition : later) {
    Expr* plain = without_culprits(condition, result);
    result = pool_.with_filters(result, {plain});
  }
  return result;
}

void HostRewriter::rewrite_join(Operator& op) {
  for (Expr*& clause : std::get<JoinOperator>(op.detail).clauses) {
    const std::optional<Equality> equality = as_equality(clause);
    const Oid type = equality ? pg::type_of(equality->left) : InvalidOid;
    if (equality && !is_computable(type) && equality->call->opno == bytewise_equality(type)) {
      Expr* left = stored_bytes(equality->left);
      clause = pg::make_null_safe_equality(identity_operator(left), left,
                                           stored_bytes(equality->right), pg::collation_of(left));
      if (!equality->is_null_safe) (clause = get_notclausearg(clause))->type = T_OpExpr;
    }
    if (!has_culprit(clause)) continue;
    clause = pg::transform(clause, [&](Expr* part) -> Expr* {
      for (const Operator*& side : op.inputs) {
        if (culprits_.contains(part) && side->covers(part)) return without_culprits(part, side);
      }
      return nullptr;
    });
  }
}

bool HostRewriter::has_culprit(const Expr* expression) const {
  return !culprits_.empty() && pg::any_node(expression, [&](Node* node) {
    return culprits_.contains(pg::as<Expr>(node));
  });
}

// The device computes as much of the arguments as it can, since those have fewer values than their
// columns.
void HostRewriter::add_inputs(Expr* expression, std::vector<Expr*>& inputs) const {
  pg::transform_children(expression, [&](Expr* part) -> Expr* {
    if (IsA(part, CaseWhen) || IsA(part, List)) return nullptr;
    if (pg::variables_in(part).empty()) return part;
    const bool has_identity =
        is_computable(pg::type_of(part)) && identity_operator(part) != InvalidOid;
    if (!IsA(part, Var) && (has_culprit(part) || !has_identity)) return nullptr;
    if (std::ranges::none_of(inputs, [&](Expr* known) { return pg::is_equal(known, part); }))
      inputs.push_back(part);
    return part;
  });
}

Expr* HostRewriter::without_culprits(Expr* expression, const Operator*& op) {
  if (!has_culprit(expression)) return expression;
  return pg::transform(expression, [&](Expr* part) -> Expr* {
    if (!culprits_.contains(part) || !op->has_any_of(part) || !may_be_computed_apart(part))
      return nullptr;
    part = with_coarse_arguments(part);
    std::vector<Expr*> inputs;
    add_inputs(part, inputs);
    const RowCount rows = estimator_.rows(*op);
    Expr* column = HostJoiner(pool_, op, origin_).compute(part, inputs);
    estimator_.set_rows(*op, rows);
    return column;
  });
}

// The key's column keeps its type, since a value and its stored bytes are the same Datum.
void HostRewriter::make_groupable(GroupKey& key, const Operator*& op) {
  const Oid type = pg::type_of(key.expression);
  const bool is_known = is_computable(type);
  if (is_known &&
      (key.collation == InvalidOid || pg::call(get_collation_isdeterministic, key.collation)))
    return;
  if (is_known || key.equality != bytewise_equality(type)) {
    const Oid ordering = pg::call(get_ordering_op_for_equality_op, key.equality, false);
    if (ordering == InvalidOid) return;
    key.expression =
        HostJoiner(pool_, op, origin_).rank({key.expression, ordering, key.collation}).second;
  }
  key.expression = stored_bytes(key.expression);
  key.equality = identity_operator(key.expression);
  key.collation = pg::collation_of(key.expression);
}

std::vector<SortKey> HostRewriter::with_ranks(std::vector<SortKey> keys, const Operator*& op) {
  const RowCount rows = estimator_.rows(*op);
  origin_ = op->origin;
  for (SortKey& key : keys) {
    if (has_exact_words(key)) continue;
    if (estimator_.values(key.expression) * kRowsPerRankedValue > rows.expected) break;
    key.expression = without_culprits(key.expression, op);
    make_sortable(key, op);
    estimator_.set_rows(*op, rows);
  }
  return keys;
}

void HostRewriter::make_sortable(SortKey& key, const Operator*& op) {
  if (has_exact_words(key)) return;
  key = {HostJoiner(pool_, op, origin_).rank(key).first, Int8LessOperator, InvalidOid,
         key.nulls_first};
}

}  // namespace offload
