// Adds a join to a step: its key, and what else a match must pass.
#include <algorithm>

#include "pg/lower/functions/text.h"
#include "pg/lower/limits.h"
#include "pg/lower/plan/builders.h"

namespace offload {
namespace {

// Without an equality, each row is compared with all of the build side.
constexpr double kMaxComparedRows = 100'000;
// A key that has this many values for each row needs no other.
constexpr double kNearlyUnique = 0.9;

KeyPart key_part(const Graph& graph, const StepValue& value, KeyForm form, bool is_null_safe) {
  return {value.expression,
          value.node,
          form,
          is_null_safe,
          sql_type(pg::type_of(value.expression)).oid,
          graph.type(value.node).scale};
}

}  // namespace

void StepBuilder::add_join(const Operator& op, RowsBuilder& build) {
  const JoinOperator& join = *op.as<JoinOperator>();
  const Operator& probe = *op.inputs[0];
  const auto number = static_cast<uint32_t>(step_.joins.size());
  HostJoin& on_host = step_.joins.emplace_back(HostJoin{join.kind, build.id()});

  std::vector<Equality> equalities;
  for (Expr* clause : join.clauses) {
    check_condition_size(clause);
    const std::optional<Equality> equality = equality_between(clause, probe, *op.inputs[1]);
    const auto has_its_column = [&](const Equality& other) {
      return pg::is_equal(other.right, equality->right);
    };
    if (equality && std::ranges::none_of(equalities, has_its_column))
      equalities.push_back(*equality);
  }
  const OpExpr* implied = add_key(op, std::move(equalities), build);
  sides_.push_back({op.inputs[1], &build, number, op.id, keeps_unmatched(join.kind)});
  Graph& graph = lowering_.graph();
  Join lowered{join.kind, key_word(graph, on_host.key)};

  for (Expr* clause : join.clauses) {
    Expr* own = localize(clause);
    allow_host_columns(false);
    const bool is_gate = probe.covers(clause);
    (is_gate ? on_host.gates : on_host.clauses).push_back(own);
    if (implied != nullptr && clause == &implied->xpr) continue;
    const NodeId node = lowering_.lower_as(own, kBoolean);
    if (is_gate) lowered.key = graph.choose(node, lowered.key, graph.null(kInteger));
    if (!is_gate) lowered.matching.push_back({node});
  }
  pipeline().joins.push_back(std::move(lowered));
  sides_.back().is_visible = op.provides(op.inputs[1]->id);
}

const OpExpr* StepBuilder::add_key(const Operator& op, std::vector<Equality> equalities,
                                   RowsBuilder& build) {
  const RowCount rows = context_.estimator.rows(*op.inputs[1]);
  const auto is_unique = [&](const Equality& equality) {
    return !equality.is_null_safe && IsA(equality.right, Var) &&
           context_.plan.operators.owner_of(pg::as<Var>(equality.right)).as<ScanOperator>() !=
               nullptr &&
           context_.estimator.values(equality.right) >= kNearlyUnique * rows.unfiltered;
  };
  if (const auto unique = std::ranges::find_if(equalities, is_unique); unique != equalities.end())
    equalities = {*unique};

  std::vector<KeyPart>& key = step_.joins.back().key;
  std::vector<std::vector<KeyPart>> stored(build.fillers().size());
  const OpExpr* last = nullptr;
  for (const Equality& equality : equalities) {
    if (!is_computable(pg::type_of(equality.left))) continue;
    const StepValue sought = value_of(equality.left);
    const std::vector<StepValue> found = build.values(equality.right, true);
    const std::optional<KeyForm> form =
        key_form_for(equality.call->opno, lowering_.graph().type(sought.node),
                     build.fillers().front()->lowering().graph().type(found.front().node));
    if (!form) continue;
    if (*form == KeyForm::Text || *form == KeyForm::Padded)
      require_deterministic(equality.call->inputcollid);
    key.push_back(key_part(lowering_.graph(), sought, *form, equality.is_null_safe));
    for (size_t index = 0; index < found.size(); ++index) {
      stored[index].push_back(key_part(build.fillers()[index]->lowering().graph(), found[index],
                                       *form, equality.is_null_safe));
    }
    last = equality.call;
  }

  const JoinOperator& join = *op.as<JoinOperator>();
  const bool stops_at_first = join.clauses.empty() && !may_fan_out(join.kind);
  if (key.empty() && !join.is_rare && !stops_at_first && rows.expected > kMaxComparedRows) {
    throw Declined{"the join has no equality that the device can hash, and its build side is large",
                   "Join on an equality of numbers, dates, times, uuids or texts."};
  }
  program_step_.probes.push_back({build.id(), build.add_key(stored)});
  return is_exact_key(key) ? last : nullptr;
}

}  // namespace offload
