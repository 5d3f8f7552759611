// What a query asks of a device and of the host, and what that should take on each device.
//
// These are first guesses. Under `auto`, a query's own history replaces them.
#pragma once

#include "optimizer/query_history.h"
#include "pg/lower/plan/lowered_plan.h"
#include "pg/nodes/device_work.h"
#include "pg/nodes/scan_plan.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
}

namespace offload {

// A sequential scan spends about 30 ns on what the planner prices as cpu_tuple_cost, by default
// 0.01.
inline double nanoseconds_of(Cost cost) { return cost * 30 / std::max(0.01, cpu_tuple_cost); }

struct TableDemand {
  // The first table stands for the others, which are partitions like it.
  std::vector<Oid> tables;
  // The keys of the columns, unless those cannot be resident.
  std::optional<std::vector<ColumnKey>> columns;
  bool can_fill_in_background = false;
  double pages = 0;
  double reading_ns = 0;  // the time for one process to read the pages
  int parallel_workers = -1;
};

struct Demand {
  DeviceWork device;
  double host_ns = 0;
  double column_bytes = 0;
  double copied_bytes = 0;  // the bytes copied between two devices that share the work
  std::vector<TableDemand> tables;
  // Streaming scans fetch their matches from so many pages.
  double fetched_pages = 0;
  bool has_programs = false;

  // Adds that share of another demand.
  void add(const Demand& more, double share);
};

// `result_rows` is the planner's estimate, which knows more than ours about groups.
Demand demand_of(const LoweredPlan& plan, double result_rows);
// Returns the demand of a streaming scan. `host_cost` is what PostgreSQL then spends on each match.
Demand demand_of(const LoweredScan& scan, Oid table, RowCount rows, Cost host_cost);

// Asks the compute server, in one round trip, what the devices have of the tables. If there are
// several, a last forecast is for the device `all`.
std::vector<Forecast> forecast(const Demand& demand, const std::vector<DeviceInfo>& devices);

// Returns the devices that a forecast is for.
std::vector<PlannedDevice> devices_named(std::string_view name, const Demand& demand,
                                         const std::vector<DeviceInfo>& devices);

// Leaves out the devices that lack a feature which the library's kernels use.
std::vector<DeviceInfo> fully_capable(std::vector<DeviceInfo> devices);

// Returns how many pages the query will visit, for reading and for fetching.
double pages_to_visit(const Demand& demand, const Forecast& forecast);

// Returns the fastest forecast, for a forced setting that names several devices.
const Forecast& fastest_of(std::span<const Forecast> forecasts);

}  // namespace offload
