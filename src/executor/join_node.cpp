#include "executor/join_node.h"

#include <deque>

#include "client/server.h"
#include "executor/explain.h"
#include "executor/inner_side.h"
#include "executor/join_explain.h"
#include "executor/joined_rows.h"
#include "executor/probe_node.h"
#include "executor/scan.h"

namespace offload {
namespace {

class JoinNode final : public UpperNode, Consumer {
 public:
  JoinNode(CustomScanState* state, int flags) : UpperNode(state, flags) {
    Route route;
    std::vector<HashJoinState*> joins;
    for (PlanState* below = child_; probe_ == nullptr; below = outerPlanState(below)) {
      route.push(below->plan);
      if (IsA(below, HashJoinState)) joins.insert(joins.begin(), pg::as<HashJoinState>(below));
      probe_ = dynamic_cast<ProbeNode*>(UpperNode::of(below));
    }
    state->custom_ps = pg::to_list<PlanState>({probe_->child()});
    for (HashJoinState* join : joins)
      state->custom_ps =
          pg::call(lappend, state->custom_ps, sides_.emplace_back(join, sides_.size()).input());
    rows_.emplace(route, list_length(child_->plan->targetlist));
    for_each_scan(child_, [&](Scan& scan, const Route& to_scan) {
      scan.attach({this, to_scan});
      scan_plan_ = &scan.plan();
    });
  }

  TupleTableSlot* next_row() override {
    for (;;) {
      if (rows_->next(state_->ss.ss_ScanTupleSlot)) return state_->ss.ss_ScanTupleSlot;
      if (host_is_running_) {
        if (TupleTableSlot* row = pull(child_)) return row;
        if (!probe_->has_more()) return nullptr;
        pg::call(ExecReScan, child_);
      }
      TupleTableSlot* outer_row = probe_->next_joined_row();
      host_is_running_ = outer_row == nullptr;
      if (outer_row != nullptr) rows_->start_with(outer_row, probe_->position());
    }
  }

  // PostgreSQL puts off the rescan of a node whose parameters have changed until it is read, which
  // would be after its table was filled.
  void rescan() override {
    rows_->clear();
    host_is_running_ = false;
    probe_->restart(state_->ss.ps.chgParam);
    UpperNode::rescan();
    for (auto side = sides_.rbegin(); side != sides_.rend(); ++side) {
      if (side->join()->js.ps.chgParam != nullptr) pg::call(ExecReScan, &side->join()->js.ps);
      // Otherwise the hash join may read its inner side before it has a row to join.
      side->join()->hj_OuterNotEmpty = false;
      if (innerPlanState(side->join())->chgParam == nullptr) continue;
      pg::call(ExecReScan, innerPlanState(side->join()));
      side->forget_table();
    }
  }

  void end() override {
    UpperNode::end();
    try {
      if (!connection_) return;
      connection_->send(DropJoinTables{});
      recycle(std::move(connection_));
    } catch (const DeviceError&) {
      // The tables have gone with the server.
    }
  }

  void explain(List* ancestors, ExplainState* output) override {
    explain_devices_under(child_, output);
    explain_joins(sides_, child_, ancestors, output);
  }

  [[nodiscard]] size_t shared_bytes() const override { return sides_.size() * sizeof(SharedFill); }

  void prepare_shared(void* memory) override {
    std::uninitialized_default_construct_n(static_cast<SharedFill*>(memory), sides_.size());
  }

  void use_shared(void* memory) override {
    for (size_t side = 0; side < sides_.size(); ++side)
      sides_[side].share(memory != nullptr ? static_cast<SharedFill*>(memory) + side : nullptr);
  }

 private:
  [[nodiscard]] Kind kind() const override { return Kind::Join; }

  void lower(Lowering& lowering, const Route& route) override {
    for (InnerSide& side : sides_)
      side.table().lower_join(lowering,
                              join_clauses(pg::as<HashJoin>(side.join()->js.ps.plan), route));
  }

  void finish_lowering(Lowering& lowering, const Route& /*route*/) override {
    returns_rows_ = rows_->lower(lowering);
  }

  // Every side is asked, so that their kernels are built at the same time.
  bool is_ready() override {
    if (!connection_)
      connection_ =
          connect_to_server(scan_plan_->device_is_forced ? Patience::Wait : Patience::None);
    if (!connection_) return false;
    bool are_ready = true;
    try {
      for (InnerSide& side : sides_)
        are_ready = side.make_ready(*connection_, *scan_plan_) && are_ready;
    } catch (const DeviceError&) {
      connection_.reset();
      for (InnerSide& side : sides_) side.forget_table();
      throw;
    }
    return are_ready;
  }

  void describe(OpenScan& request) const override {
    for (const InnerSide& side : sides_) request.joins.push_back(side.state().id);
  }

  void receive(const JobResult& result) override {
    if (returns_rows_) rows_->receive(result);
  }

  void note_row(const RowNote& row) noexcept override { probe_->note_row(row); }

  ProbeNode* probe_ = nullptr;
  std::deque<InnerSide> sides_;
  const ScanPlan* scan_plan_ = nullptr;
  std::unique_ptr<Connection> connection_;  // owns the sides' tables
  std::optional<JoinedRows> rows_;
  bool returns_rows_ = false;
  bool host_is_running_ = false;
};

// Goes down as for_each_scan does. The walk ends at a Materialize, whose plan is PostgreSQL's.
void make_aware(Plan* plan, bool is_inner) {
  if (IsA(plan, CustomScan)) {
    const auto* custom = pg::as<CustomScan>(plan);
    if (is_inner && custom->methods != &kProbePlanMethods) plan->parallel_aware = true;
    for (Plan* child : pg::elements<Plan>(custom->custom_plans)) make_aware(child, is_inner);
  } else if (IsA(plan, Append)) {
    for (Plan* member : pg::elements<Plan>(pg::as<Append>(plan)->appendplans))
      make_aware(member, is_inner);
  } else if (!IsA(plan, Material) && outerPlan(plan) != nullptr) {
    make_aware(outerPlan(plan), is_inner);
    if (IsA(plan, HashJoin)) make_aware(innerPlan(plan), true);
  }
}

}  // namespace

JoinClauses join_clauses(const HashJoin* join, const Route& route) {
  const Route from_join = route.from(&join->join.plan);
  const auto resolved = [&](const List* clauses) {
    return pg::elements<Expr>(pg::as<List>(from_join.resolve(pg::as<Expr>(clauses))));
  };
  JoinClauses clauses{{}, resolved(join->join.joinqual), resolved(join->join.plan.qual)};
  for (Expr* key : resolved(join->hashclauses)) {
    auto* equality = pg::as<OpExpr>(key);
    clauses.keys.push_back(
        {equality, pg::as<Expr>(linitial(equality->args)), pg::as<Expr>(lsecond(equality->args))});
  }
  return clauses;
}

void share_inner_sides(CustomScan* join) { make_aware(&join->scan.plan, false); }

const CustomScanMethods kJoinPlanMethods{kJoinNodeName,
                                         UpperNode::create_state<JoinNode, kJoinNodeName>};

}  // namespace offload
