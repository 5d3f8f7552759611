// Lowers a subtree of PostgreSQL's plan to a program.
#pragma once

#include <memory>

#include "pg/lower/plan/lowered_plan.h"

namespace offload {

// PostgreSQL sorts fewer rows sooner than a device gets to them.
inline constexpr double kRowsForDeviceSort = 4096;

// A sort key as a position in a node's target list.
struct OutputOrder {
  int position;  // counted from 0
  Oid ordering;
  bool nulls_first;
};

// What the subtree's reader needs of its rows.
struct ReaderNeeds {
  std::vector<OutputOrder> keys;
  bool has_stock_order = false;  // the reader needs stock's order, whichever that is
  // If there are any positions here, the reader reads only those outputs, and ignores duplicate
  // rows.
  std::vector<int> distinct_outputs;

  [[nodiscard]] bool has_order() const { return has_stock_order || !keys.empty(); }
};

struct PlanRequest {
  ImportRequest import;
  ::Plan* root;  // a Limit becomes a top N
  ReaderNeeds needs;
  ParamListInfo parameters = nullptr;
  // Throws Declined unless a device may compute that aggregate of floats.
  std::function<void(const Aggref*)> check_float_sum;
};

// Leaves to PostgreSQL what cannot be lowered, or throws Declined if that is the root.
std::unique_ptr<LoweredPlan> lower_plan(const PlanRequest& request);

}  // namespace offload
