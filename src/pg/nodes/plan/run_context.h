// What the parts of one run of a program share.
#pragma once

#include "pg/client/connection.h"
#include "pg/nodes/plan/host_groups.h"
#include "pg/nodes/plan/plan_spec.h"
#include "pg/nodes/scan_counters.h"
#include "pg/nodes/scan_plan.h"
#include "pg/sources/page_reader.h"

namespace offload {

// Thrown when the stock subtree has to run after all. It is the only source of errors about data.
struct Fallback {
  std::string reason;  // why, as a lower-case clause
  // An OffloadScan in the subtree would meet the same rows, and might skip the one that fails.
  bool is_about_rows = true;
};

// What EXPLAIN ANALYZE shows of a step, summed over all of a node's runs.
struct StepCounters {
  JobTotals jobs;
  uint64_t rechecked = 0;
  uint64_t host_rows = 0;  // the rows that the host has added to the sink
  uint64_t passes = 0;
  uint64_t sorted_runs = 0;
  uint64_t sorted_on_host = 0;
  uint64_t elapsed_ns = 0;
  int workers = 0;
  std::vector<ScanCounters> tables;
  std::set<size_t> scanned;  // the tables that some run has not pruned
};

uint64_t next_program_name();

// A RunContext lives on the stack, so that its pins and its memory are gone before an abort looks
// for them.
class RunContext {
 public:
  RunContext(CustomScanState* state, const PlanSpec& planned, const LoweredPlan& lowered,
             PlannedDevice chosen, Connection& open);
  RunContext(const RunContext&) = delete;
  RunContext& operator=(const RunContext&) = delete;
  ~RunContext();

  // The first call for a table takes its predicate lock.
  const HeapScan& heap(const ScannedTable& table);
  // The slot is good until the next call for the same scan.
  TupleTableSlot* fetch(const Operator& scan, int64_t row_id);
  HostGroups& host_groups(const LoweredGroups& groups);
  void forget(const LoweredGroups& groups) { groups_.erase(&groups); }
  // Throws Fallback if what the host holds, with that much more, is beyond a hash table's memory.
  void check_memory(size_t more_bytes = 0) const;

  // Runs built-in code on values, and throws Fallback if they make it fail.
  static void attempt(const std::function<void()>& body);

  CustomScanState* const node;
  const PlanSpec& spec;
  const LoweredPlan& plan;
  const PlannedDevice device;
  Connection& connection;
  const uint64_t name;  // the name by which workers find the program
  const MemoryContext memory;
  ExprContext* const expressions;
  EscapedValues escapes;

 private:
  struct FetchedRow {
    const ScannedTable* table = nullptr;
    TupleTableSlot* slot = nullptr;
  };

  MemoryContext values_memory_;
  std::map<Index, HeapScan> heaps_;
  std::map<int, FetchedRow> fetched_;  // each scan's last fetched row, by the scan's id
  std::map<const LoweredGroups*, HostGroups> groups_;
};

}  // namespace offload
