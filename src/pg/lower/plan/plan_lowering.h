// From a subtree of PostgreSQL's plan to a program.
#pragma once

#include <memory>

#include "pg/lower/plan/lowered_plan.h"

namespace offload {

// A sort key as a position in a node's target list.
struct OutputOrder {
  int position;  // from 0
  Oid ordering;
  bool nulls_first;
};

// In which order the subtree's reader needs its rows.
struct NeededOrder {
  std::vector<OutputOrder> keys;
  bool is_stocks = false;  // whichever the stock subtree has
};

struct PlanRequest {
  ImportRequest import;
  ::Plan* root;  // a Limit becomes a top N
  NeededOrder order;
  ParamListInfo parameters = nullptr;
  // Throws Declined unless a device may compute that aggregate of floats.
  std::function<void(const Aggref*)> check_float_sum;
};

// Leaves to PostgreSQL what cannot be lowered, or throws Declined if that is the root.
std::unique_ptr<LoweredPlan> lower_plan(const PlanRequest& request);

}  // namespace offload
