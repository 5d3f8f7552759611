#include "pg/choice/least_time.h"

#include <set>

#include "pg/compat/versions.h"
#include "pg/nodes/demand.h"

extern "C" {
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// The least time for each descent of an index and for each row, with every page in shared buffers.
constexpr double kLeastLookupNs = 500;

// Returns nothing for any node but a scan of an index.
std::optional<std::vector<Node*>> index_conditions_of(const ::Plan* plan) {
  if (IsA(plan, IndexScan)) return pg::elements<Node>(pg::as<IndexScan>(plan)->indexqual);
  if (IsA(plan, IndexOnlyScan)) return pg::elements<Node>(pg::as<IndexOnlyScan>(plan)->indexqual);
  if (IsA(plan, BitmapHeapScan))
    return pg::elements<Node>(pg::as<BitmapHeapScan>(plan)->bitmapqualorig);
  return std::nullopt;
}

// For any join condition but an equality, the planner takes a fixed share of the table.
bool is_equality(Node* condition) {
  return IsA(condition, OpExpr) &&
         pg::call(get_oprrest, pg::as<OpExpr>(condition)->opno) == F_EQSEL;
}

// A node's cost includes that of its subqueries.
bool has_subqueries(const ::Plan* plan) {
  const auto is_subquery = [](Node* node) { return IsA(node, SubPlan); };
  return plan->initPlan != NIL || pg::any_node(plan->targetlist, is_subquery) ||
         pg::any_node(plan->qual, is_subquery);
}

// Returns whether the node takes all of its input before it returns a row.
bool is_blocking(const ::Plan* plan) {
  return IsA(plan, Sort) || IsA(plan, Hash) ||
         (IsA(plan, Agg) && pg::as<Agg>(plan)->aggstrategy != AGG_SORTED);
}

// Subqueries do not count, since no row may reach them.
class LeastTimeFinder {
 public:
  explicit LeastTimeFinder(const PlannedStmt* statement) : statement_(statement) {}

  // Returns whether the node's rows follow from the statistics of whole tables.
  bool add(const ::Plan* plan, bool runs_to_end) {
    const auto index_conditions = index_conditions_of(plan);
    if (IsA(plan, SeqScan) || (index_conditions && index_conditions->empty())) {
      const bool is_plain = !index_conditions && !has_subqueries(plan);
      const Cost cost = is_plain ? plan->total_cost : plan->plan_rows * cpu_tuple_cost;
      if (runs_to_end) least.scans_ns += nanoseconds_of(cost);
      return true;
    }
    if (IsA(plan, NestLoop)) return add_loop(pg::as<NestLoop>(plan)->join, runs_to_end);
    if (IsA(plan, CteScan) && ctes_.insert(pg::as<CteScan>(plan)->ctePlanId).second)
      add(pg::as<::Plan>(list_nth(statement_->subplans, pg::as<CteScan>(plan)->ctePlanId - 1)),
          runs_to_end);
    if (may_be_skipped(plan)) return false;

    runs_to_end = is_blocking(plan) || (runs_to_end && !IsA(plan, Limit) && !IsA(plan, MergeJoin));
    const std::vector<::Plan*> children = pg::child_plans(plan);
    bool has_known_rows = !children.empty();
    for (const ::Plan* child : children) has_known_rows = add(child, runs_to_end) && has_known_rows;
    return has_known_rows;
  }

  LeastTime least;

 private:
  [[nodiscard]] bool may_be_skipped(const ::Plan* plan) const {
    if (IsA(plan, Result)) return pg::as<Result>(plan)->resconstantqual != nullptr;
    return (IsA(plan, Append) || IsA(plan, MergeAppend)) &&
           pg::pruning_of(statement_, plan) != nullptr;
  }

  bool add_loop(const ::Join& loop, bool runs_to_end) {
    const ::Plan* outer = loop.plan.lefttree;
    const ::Plan* inner = loop.plan.righttree;
    const auto conditions = index_conditions_of(inner);
    if (!add(outer, runs_to_end)) return false;
    if (!conditions) return add(inner, false);
    const bool has_known_matches = std::ranges::all_of(*conditions, is_equality);
    const bool takes_all = loop.jointype == JOIN_INNER || loop.jointype == JOIN_LEFT;
    const double rows = has_known_matches && takes_all ? inner->plan_rows : 0;
    if (runs_to_end) least.lookups_ns += kLeastLookupNs * outer->plan_rows * (1 + rows);
    return has_known_matches;
  }

  const PlannedStmt* statement_;
  std::set<int> ctes_;
};

}  // namespace

LeastTime least_time_of(const PlannedStmt* statement, bool is_cursor) {
  LeastTimeFinder finder(statement);
  finder.add(statement->planTree, !is_cursor);
  return finder.least;
}

}  // namespace offload
