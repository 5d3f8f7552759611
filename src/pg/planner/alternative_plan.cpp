#include "pg/planner/alternative_plan.h"

#include "pg/choice/carrier.h"
#include "pg/choice/cluster_history.h"
#include "pg/import/importer.h"
#include "pg/planner/scan_observer.h"
#include "pg/planner/wrapping.h"

namespace offload {
namespace {

// Planning a prepared statement again would show in the run that does it, if it takes longer.
constexpr double kQuickPlanningNs = 2'000'000;

bool wants_search(const PlannedStmt* stock, const QueryShape& shape, double planning_ns) {
  if (ScanObserver::is_observing() || shape.parameters != NIL) return true;
  const auto [history, epoch] = look_up_shape(key_of(stock, shape.hash));
  const Verdict verdict = history.consult(shape.facts, epoch);
  return verdict.wants_review || verdict.is_check || !verdict.device.empty() ||
         (history.calls() == 0 && planning_ns > kQuickPlanningNs);
}

bool has_only_streaming_scans(const PlannedStmt* statement) {
  bool has_other_scans = false;
  pg::for_each_plan(statement, [&](const ::Plan* plan) {
    has_other_scans = has_other_scans || (pg::is_table_scan(plan) && !is_offload_scan(plan));
  });
  return !has_other_scans;
}

Alternative search_alternative(const PlannedStmt* stock, Planning& planning,
                               ParamListInfo parameters) {
  auto* copy = pg::make_node<PlannedStmt>(T_PlannedStmt);
  *copy = *stock;
  copy->planTree = static_cast<::Plan*>(pg::call(copyObjectImpl, stock->planTree));
  copy->subplans = static_cast<List*>(pg::call(copyObjectImpl, stock->subplans));
  Alternative found = offload_subtrees(copy, planning, parameters).alternative;
  if (found.replaced_ns == 0) return found;
  found.statement = copy;
  found.has_only_streaming_scans = !found.demand.has_programs && has_only_streaming_scans(copy);
  return found;
}

}  // namespace

void carry_alternative(PlannedStmt* stock, Planning& planning, int cursor_options,
                       ParamListInfo parameters) {
  const double planning_ns = planning.nanoseconds();
  const QueryShape shape =
      shape_of(stock, planning.table_sizes(), (cursor_options & CURSOR_OPT_FAST_PLAN) != 0);
  const Stopwatch searching;
  std::optional<Alternative> found;
  if (wants_search(stock, shape, planning_ns))
    found = search_alternative(stock, planning, parameters);
  Carrier::attach(stock, shape, planning_ns, found, found ? searching.nanoseconds() : 0);
}

}  // namespace offload
