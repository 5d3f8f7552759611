#include "pg/import/decorrelation.h"

#include <algorithm>

extern "C" {
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

bool is_in_reach(const Operator& op, const Var* column) {
  return column->varno == op.id || std::ranges::any_of(op.inputs, [&](const Operator* input) {
           return input->provides(column->varno);
         });
}

void add_free_columns(const Operator& op, const Expr* expression, std::vector<Var*>& found) {
  for (Var* column : pg::variables_in(expression)) {
    const auto is_same = [&](const Var* other) { return pg::is_equal(&other->xpr, &column->xpr); };
    if (!is_in_reach(op, column) && std::ranges::none_of(found, is_same)) found.push_back(column);
  }
}

// Finds the columns that the operator and those under it take from outside.
void add_free_columns(const Operator& op, std::vector<Var*>& found) {
  if (op.as<MaterializeOperator>() != nullptr) return;
  Operator copy = op;
  for_each_own_expression(copy, [&](Expr* one) { add_free_columns(op, one, found); });
  for (const Expr* filter : op.filters) add_free_columns(op, filter, found);
  for (const Operator* input : op.inputs) add_free_columns(*input, found);
}

bool is_correlated(const Operator& op) {
  std::vector<Var*> found;
  add_free_columns(op, found);
  return !found.empty();
}

bool is_scalar_aggregate(const Operator& op) {
  return op.as<GroupOperator>() != nullptr && op.as<GroupOperator>()->keys.empty();
}

// An operator that is no longer correlated, and the conditions to be applied to its rows.
struct Lifted {
  const Operator* op;
  std::vector<Expr*> conditions;
};

class Decorrelator {
 public:
  Decorrelator(OperatorPool& pool, const ::Plan* origin) : pool_(pool), origin_(origin) {}

  // A scalar aggregate loses its row for no input, so only a caller that restores it allows one.
  std::optional<Lifted> lift(const Operator* original, bool allows_scalar = false) {
    if (!is_correlated(*original)) return Lifted{original};
    if (is_scalar_aggregate(*original) && !allows_scalar) return std::nullopt;
    Operator op = *original;
    std::vector<Expr*> lifted;
    const auto take_correlated = [&](std::vector<Expr*>& conditions) {
      std::erase_if(conditions, [&](Expr* condition) {
        std::vector<Var*> free;
        add_free_columns(*original, condition, free);
        if (!free.empty()) lifted.push_back(condition);
        return !free.empty();
      });
    };

    auto* join = std::get_if<JoinOperator>(&op.detail);
    const bool is_inner = join != nullptr && join->kind == JoinKind::Inner;
    const bool has_first = join != nullptr || op.as<GroupOperator>() != nullptr;
    for (size_t side = 0; side < (is_inner ? 2U : has_first ? 1U : 0U); ++side) {
      const std::optional<Lifted> input = lift(op.inputs[side]);
      if (!input) return std::nullopt;
      op.inputs[side] = input->op;
      lifted.insert(lifted.end(), input->conditions.begin(), input->conditions.end());
    }
    if (op.as<UnionOperator>() != nullptr && !lift_members(op, lifted)) return std::nullopt;
    if (op.as<GroupOperator>() != nullptr && !make_keys_of(lifted, op)) return std::nullopt;
    if (auto* scan = std::get_if<ScanOperator>(&op.detail)) take_correlated(scan->conditions);
    if (is_inner) take_correlated(join->clauses);
    take_correlated(op.filters);
    const Operator* result = pool_.revise(std::move(op));
    if (is_correlated(*result)) return std::nullopt;
    return Lifted{result, std::move(lifted)};
  }

  // `probe` gets a second reader.
  Lifted bind_to_values(const Operator*& probe, const Operator* build) {
    add_free_columns(*build, free_);
    GroupOperator distinct;
    for (Var* column : free_) {
      if (!probe->provides(column->varno) || is_correlated(*probe))
        throw Declined{"a subquery depends on a query two levels out, other than by equality"};
      const Oid equality = identity_operator(&column->xpr);
      if (equality == InvalidOid)
        throw Declined{"a subquery depends on a value of a type that can only be compared in it"};
      distinct.keys.push_back({&column->xpr, equality, column->varcollid});
    }
    probe = pool_.make(MaterializeOperator{}, {probe}, origin_);
    domain_ = pool_.make(distinct, {probe}, origin_);

    std::vector<Expr*> values;
    Lifted bound{bind(build, values, true)};
    for (size_t index = 0; index < free_.size(); ++index) {
      const GroupKey& key = distinct.keys[index];
      bound.conditions.push_back(
          pg::make_null_safe_equality(key.equality, key.expression, values[index], key.collation));
    }
    return bound;
  }

 private:
  // Members that have the same conditions on their own values get one more column for each.
  bool lift_members(Operator& op, std::vector<Expr*>& conditions) {
    auto& columns = std::get<UnionOperator>(op.detail).columns;
    const AttrNumber first_added = columns.empty() ? 1 : columns.rbegin()->first + 1;
    for (size_t member = 0; member < op.inputs.size(); ++member) {
      std::optional<Lifted> own = lift(op.inputs[member]);
      if (!own) return false;
      op.inputs[member] = own->op;
      AttrNumber next = first_added;
      for (Expr*& condition : own->conditions) {
        condition = pg::transform(condition, [&](Expr* part) -> Expr* {
          if (!IsA(part, Var) || !own->op->covers(part)) return nullptr;
          columns[next].push_back(part);
          return pg::make_variable(op.id, next++, part);
        });
      }
      if (member == 0) conditions = own->conditions;
      if (!std::ranges::equal(conditions, own->conditions, pg::is_equal)) return false;
    }
    return true;
  }

  // An equality with an outer value makes its inner side one more key.
  static bool make_keys_of(std::vector<Expr*>& conditions, Operator& op) {
    const Operator& input = *op.inputs.front();
    std::vector<GroupKey>& keys = std::get<GroupOperator>(op.detail).keys;
    for (Expr*& condition : conditions) {
      if (!input.has_any_of(condition)) continue;
      const std::optional<Equality> equality = as_equality(condition);
      if (!equality || equality->is_null_safe) return false;
      const bool is_left = input.has_any_of(equality->left);
      Expr* inner = is_left ? equality->left : equality->right;
      Expr* outer = is_left ? equality->right : equality->left;
      Oid of_left = InvalidOid;
      Oid of_right = InvalidOid;
      if (!input.covers(inner) || input.has_any_of(outer) ||
          !pg::call(get_compatible_hash_operators, equality->call->opno, &of_left, &of_right))
        return false;
      keys.push_back({inner, is_left ? of_left : of_right, equality->call->inputcollid});
      Expr* key = pg::make_variable(op.id, keys.size(), inner);
      condition = pg::with_operands(equality->call, is_left ? key : outer, is_left ? outer : key);
    }
    return true;
  }

  // Joins the domain in at the first leaf. `values` become its columns as the result has them.
  const Operator* bind(const Operator* original, std::vector<Expr*>& values,
                       bool allows_scalar = false) {
    const auto put_values = [&](Expr*& expression) {
      expression = pg::transform(expression, [&](Expr* part) -> Expr* {
        for (size_t index = 0; IsA(part, Var) && index < free_.size(); ++index) {
          if (pg::is_equal(part, &free_[index]->xpr)) return values[index];
        }
        return nullptr;
      });
    };
    if (std::optional<Lifted> lifted = lift(original)) {
      for (Var* column : free_)
        values.push_back(pg::make_variable(domain_->id, values.size() + 1, &column->xpr));
      std::ranges::for_each(lifted->conditions, put_values);
      return pool_.join(JoinKind::Inner, lifted->op, domain_, lifted->conditions, origin_);
    }

    Operator op = *original;
    if (auto* join = std::get_if<JoinOperator>(&op.detail)) {
      std::optional<Lifted> build = lift(op.inputs[1]);
      if (!build && join->kind == JoinKind::Inner) {
        std::swap(op.inputs[0], op.inputs[1]);
        build = lift(op.inputs[1]);
      }
      if (!build) throw too_entangled();
      op.inputs = {bind(op.inputs[0], values), build->op};
      join->clauses.insert(join->clauses.end(), build->conditions.begin(), build->conditions.end());
      for_each_own_expression(op, put_values);
    } else if (auto* group = std::get_if<GroupOperator>(&op.detail);
               group != nullptr && (!group->keys.empty() || allows_scalar)) {
      op.inputs = {bind(op.inputs[0], values)};
      for_each_own_expression(op, put_values);
      for (Expr*& value : values) {
        group->keys.push_back({value, identity_operator(value), pg::collation_of(value)});
        value = pg::make_variable(op.id, group->keys.size(), value);
      }
    } else {
      throw too_entangled();
    }
    std::ranges::for_each(op.filters, put_values);
    return pool_.revise(std::move(op));
  }

  static Declined too_entangled() {
    return {"a subquery depends on the outer query within a union or a nested aggregate"};
  }

  OperatorPool& pool_;
  const ::Plan* origin_;
  std::vector<Var*> free_;
  const Operator* domain_ = nullptr;
};

Lifted decorrelate(OperatorPool& pool, const Operator*& probe, const Operator* build,
                   const ::Plan* origin) {
  Decorrelator decorrelator(pool, origin);
  if (std::optional<Lifted> lifted = decorrelator.lift(build, true)) return std::move(*lifted);
  return decorrelator.bind_to_values(probe, build);
}

// Without GROUP BY an aggregate has a row for every outer row. Where the join finds no group, that
// row has counts of zero, and nulls for all other aggregates.
DependentJoin join_scalar_aggregate(OperatorPool& pool, const JoinOperator& join,
                                    const Operator* probe, const Operator* build,
                                    std::vector<Expr*>& outputs, const ::Plan* origin) {
  Operator unfiltered = *build;
  std::vector<Expr*> conditions = std::exchange(unfiltered.filters, {});
  conditions.insert(conditions.end(), join.clauses.begin(), join.clauses.end());
  const Lifted groups = decorrelate(pool, probe, pool.revise(std::move(unfiltered)), origin);
  const Operator* op = pool.join(JoinKind::Left, probe, groups.op, groups.conditions, origin);

  const auto count_from_zero = [&](Expr*& expression) {
    expression = pg::transform(expression, [&](Expr* part) -> Expr* {
      if (!IsA(part, Var) || pg::as<Var>(part)->varno != build->id) return nullptr;
      const Oid function = pg::as<Aggref>(pool.definition_of(pg::as<Var>(part)))->aggfnoid;
      if (function != F_COUNT_ && function != F_COUNT_ANY && function != F_REGR_COUNT) return part;
      return pg::make_case(pg::make_null_test(part, IS_NULL), pg::make_bigint(0), part);
    });
  };
  std::ranges::for_each(conditions, count_from_zero);
  std::ranges::for_each(outputs, count_from_zero);
  Expr* has_match = pg::make_boolean_test(pg::make_and(conditions), IS_TRUE);
  if (!keeps_unmatched(join.kind)) return {pool.with_filters(op, conditions), has_match};
  if (join.kind == JoinKind::Anti) op = pool.with_filters(op, {pg::make_not(has_match)});
  for (Expr*& output : outputs) {
    if (!conditions.empty()) output = pg::make_case(has_match, output);
  }
  return {op, has_match};
}

}  // namespace

DependentJoin join_dependent(OperatorPool& pool, JoinOperator join, const Operator* probe,
                             const Operator* build, std::vector<Expr*>& outputs,
                             const ::Plan* origin) {
  if (is_scalar_aggregate(*build) && is_correlated(*build))
    return join_scalar_aggregate(pool, join, probe, build, outputs, origin);

  const Lifted lifted = decorrelate(pool, probe, build, origin);
  join.clauses.insert(join.clauses.begin(), lifted.conditions.begin(), lifted.conditions.end());
  const JoinKind kind = join.kind;
  const Operator* op = pool.make(std::move(join), {probe, lifted.op}, origin);
  Expr* has_match = pg::make_null_test(matched_column(*op), IS_NOT_NULL);
  for (Expr*& output : outputs) {
    if (kind == JoinKind::Anti) {
      output = pg::make_null(output);
    } else if (keeps_unmatched(kind) && !is_strict_in(output, *lifted.op)) {
      output = pg::make_case(has_match, output);
    }
  }
  return {op, has_match};
}

}  // namespace offload
