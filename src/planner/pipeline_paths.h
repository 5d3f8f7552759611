// The scans of a table, or of all its partitions, whose kernel goes on with the rows that it keeps.
#pragma once

#include <functional>

#include "planner/device_choice.h"

namespace offload {

struct PipelineRequest {
  PathTarget* target = nullptr;  // of the rows that PostgreSQL still gets
  // What the rest of the kernel evaluates. `lower` is given the same in terms of one partition.
  std::vector<Expr*> inputs;
  std::function<void(Lowering&, const std::vector<Expr*>&)> lower;
  SinkEstimate sink;
  bool allows_host_columns = true;
};

// Prices the scans. Throws Declined.
DeviceChoice with_scans(DeviceChoice choice, PlannerInfo* root, RelOptInfo* table,
                        const PipelineRequest& request);

// Those scans, as one path of each kind.
ScanPaths make_pipeline_paths(const DeviceChoice& choice, PlannerInfo* root, RelOptInfo* table,
                              PathTarget* columns);

}  // namespace offload
