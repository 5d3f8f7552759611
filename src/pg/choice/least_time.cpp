#include "pg/choice/least_time.h"

#include "pg/compat/versions.h"
#include "pg/nodes/demand.h"

namespace offload {
namespace {

// For each descent and each row, with every page in shared buffers.
constexpr double kLeastLookupNs = 500;

struct LeastWork {
  double nanoseconds = 0;
  bool has_known_rows = false;  // they follow from a whole table's statistics
};

bool reads_whole_index(const ::Plan* plan) {
  return (IsA(plan, IndexScan) && pg::as<IndexScan>(plan)->indexqual == NIL) ||
         (IsA(plan, IndexOnlyScan) && pg::as<IndexOnlyScan>(plan)->indexqual == NIL);
}

// Whether it takes all of its input before it returns a row.
bool is_blocking(const ::Plan* plan) {
  return IsA(plan, Sort) || IsA(plan, Hash) ||
         (IsA(plan, Agg) && pg::as<Agg>(plan)->aggstrategy != AGG_SORTED);
}

class LeastWorkFinder {
 public:
  LeastWorkFinder(const PlannedStmt* statement, bool knows_values)
      : statement_(statement), knows_values_(knows_values) {}

  [[nodiscard]] LeastWork under(const ::Plan* plan, bool runs_to_end) const {
    if (IsA(plan, SeqScan))
      return {runs_to_end ? nanoseconds_of(plan->total_cost) : 0, knows_values_};
    if (reads_whole_index(plan))
      return {runs_to_end ? nanoseconds_of(plan->plan_rows * cpu_tuple_cost) : 0, knows_values_};
    if (IsA(plan, NestLoop)) return under_loop(pg::as<NestLoop>(plan), runs_to_end);
    if (may_be_skipped(plan)) return {};

    runs_to_end = is_blocking(plan) || (runs_to_end && !IsA(plan, Limit) && !IsA(plan, MergeJoin));
    const std::vector<::Plan*> children = pg::child_plans(plan);
    LeastWork all{0, !children.empty()};
    for (const ::Plan* child : children) {
      const LeastWork one = under(child, runs_to_end);
      all = {all.nanoseconds + one.nanoseconds, all.has_known_rows && one.has_known_rows};
    }
    return all;
  }

 private:
  [[nodiscard]] bool may_be_skipped(const ::Plan* plan) const {
    if (IsA(plan, Result)) return pg::as<Result>(plan)->resconstantqual != nullptr;
    return (IsA(plan, Append) || IsA(plan, MergeAppend)) &&
           pg::pruning_of(statement_, plan) != nullptr;
  }

  [[nodiscard]] LeastWork under_loop(const NestLoop* loop, bool runs_to_end) const {
    const ::Plan& plan = loop->join.plan;
    LeastWork outer = under(plan.lefttree, runs_to_end);
    const ::Plan* inner = plan.righttree;
    if (!runs_to_end || !outer.has_known_rows || loop->nestParams == NIL ||
        !pg::is_table_scan(inner))
      return outer;
    const bool takes_all = loop->join.jointype == JOIN_INNER || loop->join.jointype == JOIN_LEFT;
    outer.nanoseconds +=
        kLeastLookupNs * plan.lefttree->plan_rows * (1 + (takes_all ? inner->plan_rows : 0));
    return outer;
  }

  const PlannedStmt* statement_;
  bool knows_values_;
};

}  // namespace

double least_nanoseconds(const PlannedStmt* statement, bool is_cursor, bool knows_values) {
  const LeastWorkFinder finder(statement, knows_values);
  double total = finder.under(statement->planTree, !is_cursor).nanoseconds;
  for (const ::Plan* subquery : pg::elements<::Plan>(statement->subplans)) {
    if (subquery != nullptr && bms_is_empty(subquery->extParam))
      total += finder.under(subquery, false).nanoseconds;
  }
  return total;
}

}  // namespace offload
