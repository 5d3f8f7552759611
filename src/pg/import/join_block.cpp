// Takes a tree of joins apart, has the optimizer order its inputs, and puts it together again.
#include <algorithm>
#include <bit>

#include "pg/import/rewriter.h"

namespace offload {

class JoinBlock {
 public:
  JoinBlock(Rewriter& rewriter, const Operator& root)
      : rewriter_(rewriter), pool_(rewriter.pool_), estimator_(rewriter.estimator_), root_(root) {}

  const Operator* reorder() {
    take_apart(root_);
    std::vector<Expr*> conditions = std::exchange(conditions_, {});
    for (Expr* condition : conditions) place(condition);
    for (const EqualColumns& equal : classes_) equate_within_inputs(equal);

    const JoinTree tree = order_joins(describe());
    std::vector<const Operator*> built;
    for (const JoinTree::Node& node : tree.nodes) {
      built.push_back(built.size() < inputs_.size() ? inputs_[built.size()].rewritten
                                                    : put_together(tree, node, built));
      estimator_.set_rows(*rewriter_.note_done(built.back()), node.rows);
    }
    return built.back();
  }

 private:
  struct Input {
    const Operator* op;
    // Any but an inner join stays with its build side.
    const Operator* join = nullptr;
    std::vector<Expr*> clauses;
    std::vector<Expr*> filters;
    const Operator* rewritten = nullptr;
  };

  struct Member {
    Expr* expression;
    InputSet input;
  };
  // A class of equal columns. Any two of its members may be compared in place of the equalities
  // that the plan had.
  struct EqualColumns {
    const OpExpr* equality;
    std::vector<Member> members;
  };

  void take_apart(const Operator& op) {
    const auto* join = op.as<JoinOperator>();
    if (join == nullptr) {
      if (inputs_.size() == kMaxJoinInputs) throw Declined{"it joins more than 64 tables"};
      inputs_.push_back({&op});
      return;
    }
    take_apart(*op.inputs[0]);
    if (join->kind == JoinKind::Inner) {
      take_apart(*op.inputs[1]);
      conditions_.insert(conditions_.end(), join->clauses.begin(), join->clauses.end());
    } else {
      if (inputs_.size() == kMaxJoinInputs) throw Declined{"it joins more than 64 tables"};
      Input& input = inputs_.emplace_back(Input{op.inputs[1], &op});
      for (Expr* clause : join->clauses) {
        const bool is_own = input.op->covers(clause) && input.op->has_any_of(clause);
        (is_own ? input.filters : input.clauses).push_back(clause);
      }
    }
    conditions_.insert(conditions_.end(), op.filters.begin(), op.filters.end());
  }

  // Of two inputs that have a column, as NOT IN makes them, readers see only one.
  [[nodiscard]] InputSet inputs_of(const Expr* expression, const Operator* apart = nullptr) const {
    InputSet found = 0;
    for (const Var* column : pg::variables_in(expression)) {
      if (apart != nullptr && apart->provides(column->varno)) continue;
      const auto input = std::ranges::find_if(inputs_, [&](const Input& one) {
        if (one.join == nullptr) return one.op->provides(column->varno);
        return one.join->provides(column->varno) && !one.join->inputs[0]->provides(column->varno);
      });
      if (input == inputs_.end()) throw Declined{"a subquery depends on a query two levels out"};
      found |= InputSet{1} << (input - inputs_.begin());
    }
    return found;
  }

  [[nodiscard]] bool is_one_inner_input(InputSet inputs) const {
    return std::has_single_bit(inputs) && inputs_[std::countr_zero(inputs)].join == nullptr;
  }

  void place(Expr* condition) {
    const InputSet inputs = std::max<InputSet>(1, inputs_of(condition));
    if (is_one_inner_input(inputs))
      return inputs_[std::countr_zero(inputs)].filters.push_back(condition);
    const std::optional<Equality> equality = as_equality(condition);
    if (!equality || equality->is_null_safe ||
        pg::type_of(equality->left) != pg::type_of(equality->right) ||
        !is_one_inner_input(inputs_of(equality->left)) ||
        !is_one_inner_input(inputs_of(equality->right)))
      return conditions_.push_back(condition);

    EqualColumns merged{equality->call};
    for (Expr* side : {equality->left, equality->right}) {
      const auto has_side = [&](const EqualColumns& equal) {
        return equal.equality->opno == merged.equality->opno &&
               equal.equality->inputcollid == merged.equality->inputcollid &&
               std::ranges::any_of(equal.members, [&](const Member& member) {
                 return pg::is_equal(member.expression, side);
               });
      };
      if (has_side(merged)) continue;
      const auto known = std::ranges::find_if(classes_, has_side);
      if (known == classes_.end()) {
        merged.members.push_back({side, inputs_of(side)});
        continue;
      }
      merged.members.insert(merged.members.end(), known->members.begin(), known->members.end());
      classes_.erase(known);
    }
    classes_.push_back(std::move(merged));
  }

  // A join compares only one member on each side.
  void equate_within_inputs(const EqualColumns& equal) {
    for (const Member& member : equal.members) {
      const Member& first = *std::ranges::find(equal.members, member.input, &Member::input);
      if (&first == &member) continue;
      inputs_[std::countr_zero(member.input)].filters.push_back(
          pg::with_operands(equal.equality, first.expression, member.expression));
    }
  }

  JoinGraph describe() {
    JoinGraph graph;
    for (Input& input : inputs_) {
      input.op = pool_.with_filters(input.op, input.filters);
      input.rewritten = rewriter_.rewrite(input.op);
      JoinInput& described =
          graph.inputs.emplace_back(JoinInput{estimator_.rows(*input.rewritten)});
      if (input.join != nullptr) describe_build_side(input, described);
    }
    for (const EqualColumns& equal : classes_) {
      EqualityClass& described = graph.classes.emplace_back();
      for (const auto& [expression, input] : equal.members)
        described.members.push_back({input, estimator_.values(expression)});
    }
    for (Expr* condition : conditions_) {
      const std::optional<Equality> equality = as_equality(condition);
      if (!equality || inputs_of(equality->left) == 0 || inputs_of(equality->right) == 0) {
        graph.other_conditions.push_back(inputs_of(condition));
        continue;
      }
      graph.classes.push_back({{{inputs_of(equality->left), estimator_.values(equality->left)},
                                {inputs_of(equality->right), estimator_.values(equality->right)}}});
    }
    return graph;
  }

  void describe_build_side(const Input& input, JoinInput& described) {
    described.kind = input.join->as<JoinOperator>()->kind;
    double most_values = 0;
    for (Expr* clause : input.clauses) {
      described.needs |= inputs_of(clause, input.op);
      const std::optional<Equality> key =
          equality_between(clause, *input.join->inputs[0], *input.op);
      if (!key) continue;
      const double values = std::max(estimator_.values(key->left), estimator_.values(key->right));
      most_values = std::max(most_values, values);
      described.key_values = std::max(1.0, described.key_values) * values;
    }
    described.key_values =
        std::min(described.key_values, std::max(most_values, described.rows.unfiltered));
    described.is_reducible =
        described.key_values > 0 && !input.join->as<JoinOperator>()->is_reduction;
    if (is_keyed_by_join(input, *input.join->inputs[0]))
      described.grouped_rows = estimator_.rows(*rewriter_.rewrite(input.op->inputs.front()));
  }

  // Returns whether the input is a grouping, and all the join's keys are among its own.
  static bool is_keyed_by_join(const Input& input, const Operator& probe) {
    return input.op->as<GroupOperator>() != nullptr &&
           std::ranges::all_of(input.clauses, [&](Expr* clause) {
             const std::optional<Equality> key = equality_between(clause, probe, *input.op);
             return !key || std::ranges::all_of(pg::variables_in(key->right), [&](const Var* one) {
               return one->varno == input.op->id && one->varattno < GroupOperator::kFirstAggregate;
             });
           });
  }

  // Drops the rows of a build side that the probe side has no key for, before they are grouped.
  const Operator* reduce(const Input& input, const Operator* probe) {
    const bool goes_under = is_keyed_by_join(input, *probe);
    std::vector<Expr*> clauses;
    for (Expr* clause : input.clauses) {
      if (!equality_between(clause, *probe, *input.op)) continue;
      clauses.push_back(pg::transform(clause, [&](Expr* part) -> Expr* {
        if (!goes_under || !IsA(part, Var) || pg::as<Var>(part)->varno != input.op->id)
          return nullptr;
        return input.op->as<GroupOperator>()->keys.at(pg::as<Var>(part)->varattno - 1).expression;
      }));
    }
    const Operator* reduced =
        pool_.make(JoinOperator{.kind = JoinKind::Semi, .clauses = clauses, .is_reduction = true},
                   {goes_under ? input.op->inputs.front() : input.op, probe}, root_.origin);
    if (!goes_under) return rewriter_.rewrite(reduced);
    Operator group = *input.op;
    group.inputs = {reduced};
    return rewriter_.rewrite(pool_.revise(std::move(group)));
  }

  const Operator* put_together(const JoinTree& tree, const JoinTree::Node& node,
                               const std::vector<const Operator*>& built) {
    const InputSet left = tree.nodes[node.probe].inputs;
    const InputSet right = tree.nodes[node.build].inputs;
    std::vector<Expr*> conditions;
    for (const EqualColumns& equal : classes_) {
      const auto member_in = [&](InputSet side) {
        return std::ranges::find_if(equal.members,
                                    [&](const Member& one) { return (one.input & side) != 0; });
      };
      if (member_in(left) == equal.members.end() || member_in(right) == equal.members.end())
        continue;
      conditions.push_back(pg::with_operands(equal.equality, member_in(left)->expression,
                                             member_in(right)->expression));
    }
    std::erase_if(conditions_, [&](Expr* condition) {
      const bool is_due = (inputs_of(condition) & ~node.inputs) == 0;
      if (is_due) conditions.push_back(condition);
      return is_due;
    });

    const Operator* probe = built[node.probe];
    if (node.build >= inputs_.size() || inputs_[node.build].join == nullptr)
      return pool_.join(JoinKind::Inner, probe, built[node.build], conditions, root_.origin);

    const Input& input = inputs_[node.build];
    Operator join = *input.join;
    std::get<JoinOperator>(join.detail).clauses = input.clauses;
    join.filters = conditions;
    join.inputs = {probe, input.rewritten};
    if (node.reduces_build) {
      if (probe->as<MaterializeOperator>() == nullptr)
        probe = rewriter_.note_done(pool_.make(MaterializeOperator{}, {probe}, root_.origin));
      join.inputs = {probe, reduce(input, probe)};
    }
    return pool_.revise(std::move(join));
  }

  Rewriter& rewriter_;
  OperatorPool& pool_;
  Estimator& estimator_;
  const Operator& root_;
  std::vector<Input> inputs_;
  std::vector<EqualColumns> classes_;
  std::vector<Expr*> conditions_;  // the conditions that are not yet placed
};

const Operator* reorder_joins(Rewriter& rewriter, const Operator& join) {
  return JoinBlock(rewriter, join).reorder();
}

}  // namespace offload
