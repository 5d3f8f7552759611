// Notes, for offload.why(), what speaks for and against offloading each scan that is planned.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pg/lower/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct ObservedCondition {
  Expr* expression;                  // null for a table that has no condition
  std::optional<Declined> declined;  // empty if an OffloadScan would run it on the device
};

enum class Step : uint8_t { Join, Aggregation, Top };

struct ObservedScan {
  Index table;               // the varno in the conditions
  const PlannerInfo* query;  // tells a subquery's tables from those around it
  std::vector<ObservedCondition> conditions;
  // The reason to give for the conditions that are not declined, if the plan has another scan.
  Declined passed_over;
  // The later steps that its rows go through, each with the reason to give if it is not offloaded.
  std::map<Step, Declined> steps;
  int join_tables = 0;  // in the join that the reason is about
};

// Observes the planner for as long as it exists.
class ScanObserver {
 public:
  ScanObserver();
  ScanObserver(const ScanObserver&) = delete;
  ScanObserver& operator=(const ScanObserver&) = delete;
  ~ScanObserver();

  static bool is_observing();

  // For the planner's hook. It does nothing unless there is an observer.
  static void notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

  // For all the query's tables. In these two, `declined` is empty if a path of ours was considered.
  static void notify_step(PlannerInfo* root, Step step, const std::optional<Declined>& declined);
  static void notify_join(PlannerInfo* root, const RelOptInfo* joined,
                          const std::optional<Declined>& declined);

  // Hands over, once, what was noted for an entry of the finished plan's range table.
  std::optional<ObservedScan> take(const RangeTblEntry* entry);

 private:
  ScanObserver* outer_;
  // A finished plan has copies of the entries under other numbers, but they share their names.
  std::unordered_map<const Alias*, ObservedScan> scans_;
};

}  // namespace offload
