// Notes, for offload.why(), what speaks for and against offloading each scan that is planned.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "lowering/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct ObservedCondition {
  Expr* expression;                  // null for a table that has no condition
  std::optional<Declined> declined;  // empty if an OffloadScan would run it on the device
};

struct ObservedScan {
  Index table;  // the varno in the conditions
  std::vector<ObservedCondition> conditions;
  // The reason to give for the conditions that are not declined, if the plan has another scan.
  Declined passed_over;
  // If the query groups this table alone: the reason to give if the plan has no OffloadAgg for it.
  std::optional<Declined> grouping;
};

// Observes the planner for as long as it exists.
class ScanObserver {
 public:
  ScanObserver();
  ScanObserver(const ScanObserver&) = delete;
  ScanObserver& operator=(const ScanObserver&) = delete;
  ~ScanObserver();

  // For the planner's hook. It does nothing unless there is an observer.
  static void notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

  // For the same table, or its partitions. `declined` is empty if an OffloadAgg was considered.
  static void notify_grouping(PlannerInfo* root, const RelOptInfo* table,
                              const std::optional<Declined>& declined);

  // Hands over, once, what was noted for an entry of the finished plan's range table.
  std::optional<ObservedScan> take(const RangeTblEntry* entry);

 private:
  ScanObserver* outer_;
  // A finished plan has copies of the entries under other numbers, but they share their names.
  std::unordered_map<const Alias*, ObservedScan> scans_;
};

}  // namespace offload
