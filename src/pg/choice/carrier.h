// Under `auto`, the planner returns PostgreSQL's own plan, which carries the offloaded one along.
//
// The carrier is a last subplan that nothing refers to, so it is copied and cached with the plan,
// is not sent to parallel workers, and does not show in EXPLAIN.
#pragma once

#include "pg/choice/query_shape.h"
#include "pg/nodes/demand.h"

namespace offload {

// What the search for an offloaded plan has come to.
struct Alternative {
  // A copy of the stock statement with other plans in it, or else the reason that there is none.
  const PlannedStmt* statement = nullptr;
  std::string obstacle;
  Demand demand;
  // The planner's estimate for the part of the stock plan that the alternative replaces.
  double replaced_ns = 0;
  bool is_repeated = false;  // a part of the alternative may run for each row of another
  // The alternative reads tables only through streaming scans.
  bool has_only_streaming_scans = false;
};

// A carried shape is plain data.
struct CarriedShape {
  uint64_t hash = 0;
  QueryFacts facts;
  bool is_pruned_later = false;
  bool was_searched = false;
  int jit_flags = 0;  // the alternative's JIT flags
  double planning_ns = 0;
  double search_ns = 0;
  bool has_run = false;
};

class Carrier {
 public:
  static void attach(PlannedStmt* stock, const QueryShape& shape, double planning_ns,
                     const std::optional<Alternative>& found, double search_ns);
  static std::optional<Carrier> of(const PlannedStmt* statement);

  [[nodiscard]] CarriedShape& shape() const;
  [[nodiscard]] QueryFacts facts_for(ParamListInfo parameters) const;
  [[nodiscard]] bool has_offloaded_plan() const;
  // Both functions below need a search to have been made, and offloaded_statement() an offloaded
  // plan. alternative() leaves its `statement` null.
  [[nodiscard]] PlannedStmt offloaded_statement() const;
  [[nodiscard]] Alternative alternative() const;

  // Has a cached plan of this shape made again before its next run.
  void invalidate() const;

 private:
  Carrier(const PlannedStmt* stock, const List* parts) : stock_(stock), parts_(parts) {}

  const PlannedStmt* stock_;
  const List* parts_;
};

void register_carrier_node();

}  // namespace offload
