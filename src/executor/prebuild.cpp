#include "executor/prebuild.h"

#include <deque>

#include "client/server.h"
#include "codegen/kernel.h"
#include "executor/aggregate_node.h"
#include "executor/device_scan.h"
#include "executor/join_node.h"
#include "executor/joined_rows.h"
#include "executor/probe_node.h"
#include "executor/scan.h"
#include "executor/scan_node.h"
#include "executor/top_node.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

// Partitions have the same kernel, and there may be thousands.
constexpr size_t kAppendMembers = 4;

// A node's part in a kernel, without the node.
class PlannedConsumer final : public Consumer {
 public:
  using Step = std::function<void(Lowering&, const Route&)>;

  PlannedConsumer(Kind kind, Step lower, Step finish = {})
      : kind_(kind), lower_(std::move(lower)), finish_(std::move(finish)) {}

  [[nodiscard]] Kind kind() const override { return kind_; }
  void lower(Lowering& lowering, const Route& route) override { lower_(lowering, route); }
  void finish_lowering(Lowering& lowering, const Route& route) override {
    if (finish_) finish_(lowering, route);
  }

 private:
  Kind kind_;
  Step lower_;
  Step finish_;
};

bool has_methods(const Plan* plan, const CustomScanMethods& methods) {
  return IsA(plan, CustomScan) && pg::as<CustomScan>(plan)->methods == &methods;
}

class Prebuilder {
 public:
  explicit Prebuilder(Connection& connection) : connection_(connection) {}

  [[nodiscard]] bool are_built() const { return are_built_; }

  void visit_root(const Plan* plan) {
    try {
      if (plan != nullptr) visit(plan, {});
    } catch (const Declined&) {
      // Its scans will run on the host, and wait for no kernel.
    }
  }

 private:
  // The consumers that the plan's rows reach, the nearest first.
  using Above = std::vector<Attachment>;

  static Above with(Consumer& consumer, Above above) {
    above.insert(above.begin(), {&consumer, {}});
    return above;
  }

  void visit(const Plan* plan, Above above) {
    for (Attachment& attachment : above) attachment.route.push(plan);
    std::vector<Plan*> children = pg::child_plans(plan);
    const auto* node = pg::as<CustomScan>(plan);
    if (has_methods(plan, kScanPlanMethods)) return visit_scan(node, above);
    if (has_methods(plan, kJoinPlanMethods)) return visit_joins(children.front(), above);
    if (has_methods(plan, kAggregatePlanMethods)) {
      PlannedConsumer groups(Consumer::Kind::Groups, [&](Lowering& lowering, const Route& route) {
        lower_grouping(lowering, group_outputs(node, route));
      });
      return visit(children.front(), with(groups, above));
    }
    // Ranking groups adds nothing to the scan's kernel.
    if (has_methods(plan, kTopPlanMethods) && !IsA(children.front(), Agg)) {
      PlannedConsumer top(Consumer::Kind::Top, [&](Lowering& lowering, const Route& route) {
        lower_ranking(lowering, row_sort_keys(node, route));
      });
      return visit(children.front(), with(top, above));
    }
    const bool appends = IsA(plan, Append) || IsA(plan, MergeAppend);
    if (appends && children.size() > kAppendMembers) children.resize(kAppendMembers);
    if (above.empty()) {
      for (const Plan* child : children) visit_root(child);
    } else if (appends) {
      for (const Plan* child : children) visit(child, above);
    } else if (!children.empty()) {
      visit(children.front(), above);
    }
  }

  void visit_scan(const CustomScan* node, const Above& above) {
    const ScanPlan plan = ScanPlan::from_nodes(node->custom_exprs, node->custom_private);
    const LoweredScan lowered = lower_scan(node->scan.scanrelid, plan, above, nullptr);
    if (lowered.pipeline.conditions.empty() && above.empty()) return;
    devices_ = plan.devices;
    ArgumentValues arguments(lowered.arguments, pg::call(CreateStandaloneExprContext));
    arguments.compute_constants();
    for (const PlannedDevice& device : devices_) {
      request(device, kernel_for(lowered, arguments.block(), shape_for(device)), lowered.pipeline,
              plan.fingerprint);
    }
  }

  // The outer side comes first, since its kernel decides which fields the tables have.
  void visit_joins(const Plan* top, const Above& above) {
    Route to_probe;
    std::deque<const HashJoin*> joins;
    for (const Plan* below = top;; below = pg::child_plans(below).front()) {
      to_probe.push(below);
      if (IsA(below, HashJoin)) joins.push_front(pg::as<HashJoin>(below));
      if (has_methods(below, kProbePlanMethods)) break;
    }
    std::deque<JoinedTable> tables;
    for (const HashJoin* join : joins)
      tables.emplace_back(tables.size(), join_kind_of(join->join.jointype));
    JoinedRows rows(to_probe, list_length(top->targetlist));
    PlannedConsumer probe(
        Consumer::Kind::Join,
        [&](Lowering& lowering, const Route& route) {
          for (size_t side = 0; side < joins.size(); ++side)
            tables[side].lower_join(lowering, join_clauses(joins[side], route));
        },
        [&](Lowering& lowering, const Route& /*route*/) { rows.lower(lowering); });
    visit(top, with(probe, above));
    const PlannedDevice device = devices_.at(0);
    for (size_t side = 0; side < joins.size(); ++side)
      visit_inner_side(innerPlan(joins[side]), tables[side], device);
  }

  void visit_inner_side(const Plan* hash, const JoinedTable& table, const PlannedDevice& device) {
    PlannedConsumer fill(Consumer::Kind::JoinTable, [&](Lowering& lowering, const Route& route) {
      table.lower_rows(lowering, [&](Expr* expression) { return route.resolve(expression); });
    });
    try {
      if (!IsA(outerPlan(hash), Material)) return visit(hash, with(fill, {}));
    } catch (const Declined&) {
      // The inner side's rows will be uploaded.
    }
    const Pipeline upload = table.lower_upload().pipeline;
    request(device, generate_kernel(upload, shape_for(device)), upload, 0);
    visit_root(hash);
  }

  void request(const PlannedDevice& device, std::string source, const Pipeline& pipeline,
               uint64_t fingerprint) {
    const bool is_built = request_build(connection_, {.device = device.id,
                                                      .shape = shape_for(device),
                                                      .source = std::move(source),
                                                      .pipeline = pipeline.shape(),
                                                      .fingerprint = fingerprint});
    are_built_ = are_built_ && is_built;
  }

  Connection& connection_;
  std::vector<PlannedDevice> devices_;  // of the latest scan
  bool are_built_ = true;
};

}  // namespace

bool prebuild_kernels(const PlannedStmt* plan) {
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
  if (!connection) return false;
  Prebuilder prebuilder(*connection);
  prebuilder.visit_root(plan->planTree);
  for (const Plan* subquery : pg::elements<Plan>(plan->subplans)) prebuilder.visit_root(subquery);
  recycle(std::move(connection));
  return prebuilder.are_built();
}

}  // namespace offload
