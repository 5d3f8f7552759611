// Notes, for offload.why(), what speaks for and against offloading each scan that is planned.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pg/lower/lowering.h"
#include "pg/planner/subtree_search.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct ObservedCondition {
  Expr* expression;  // null for a table that has no condition
  // The reason is empty if an OffloadScan would run the condition on the device.
  std::optional<Declined> declined;
};

struct ObservedScan {
  Index table;  // the varno in the conditions
  std::vector<ObservedCondition> conditions;
};

// Observes the planner for as long as it exists.
class ScanObserver {
 public:
  ScanObserver();
  ScanObserver(const ScanObserver&) = delete;
  ScanObserver& operator=(const ScanObserver&) = delete;
  ~ScanObserver();

  // The planner's hook calls this function, which does nothing unless there is an observer.
  static void notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

  static void notify_search(const PlannedStmt* statement, const SearchResult& found);
  static bool is_observing();

  // Returns the plan that was searched, which under `auto` is a copy, or null if there was no
  // search.
  [[nodiscard]] const PlannedStmt* searched() const { return searched_; }

  // is_offloaded and reason_for are for the nodes of the finished plan, and of the stock subtrees
  // in it.
  [[nodiscard]] bool is_offloaded(const Plan* node) const { return offloaded_.contains(node); }
  [[nodiscard]] std::optional<Declined> reason_for(const Plan* node) const;

  // Hands over, once, what was noted for an entry of the finished plan's range table.
  std::optional<ObservedScan> take(const RangeTblEntry* entry);

 private:
  ScanObserver* outer_;
  const PlannedStmt* searched_ = nullptr;
  // A finished plan has copies of the entries under other numbers, but they share their names.
  std::unordered_map<const Alias*, ObservedScan> scans_;
  std::set<const Plan*> offloaded_;
  std::map<const Plan*, Declined> declined_;
};

Declined switched_off();
// Returns the Declined for what a device could run, and does not. It has advice only while there is
// an observer.
Declined left_to_stock(std::string reason);

}  // namespace offload
