#include "executor/partition_sweep.h"

#include <algorithm>

#include "client/server.h"
#include "executor/delivery.h"
#include "executor/device_scan.h"
#include "executor/scan.h"
#include "executor/scan_node.h"
#include "executor/upper_node.h"
#include "postgres/versions.h"

extern "C" {
#include <executor/executor.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// The scans that running the node would run. Returns false if that cannot be told.
bool collect_scans(PlanState* state, std::vector<Scan*>& scans) {
  if (state->plan->parallel_aware) return false;
  // A rescan that was put off would undo the sweep.
  if (state->chgParam != nullptr) pg::call(ExecReScan, state);
  if (Scan* scan = as_offload_scan(state)) {
    scans.push_back(scan);
    return true;
  }
  if (const UpperNode* node = UpperNode::of(state)) return collect_scans(node->child(), scans);
  if (IsA(state, HashJoinState) ||
      (IsA(state, ResultState) && pg::as<ResultState>(state)->resconstantqual == nullptr))
    return collect_scans(outerPlanState(state), scans);
  if (!IsA(state, AppendState)) return false;

  const auto* append = pg::as<AppendState>(state);
  const bool prunes = append->as_prune_state != nullptr && append->as_prune_state->do_exec_prune;
  const Bitmapset* kept = prunes ? pg::call(pg::unpruned_members, append->as_prune_state) : nullptr;
  for (int member = 0; member < append->as_nplans; ++member) {
    if ((!prunes || bms_is_member(member, kept)) &&
        !collect_scans(append->appendplans[member], scans))
      return false;
  }
  return true;
}

bool have_one_kernel(const ScanContext& first, const ScanContext& other) {
  return other.lowered.pipeline == first.lowered.pipeline &&
         other.arguments.words() == first.arguments.words() &&
         other.lowered.columns.size() == first.lowered.columns.size();
}

// Empty if any job has rechecks, or cannot keep its groups until the end.
std::optional<Delivery> run_jobs(DeviceScan& device,
                                 const std::vector<const ScanContext*>& tables) {
  JobPipe& jobs = device.jobs();
  Delivery delivery;
  const auto take = [&] {
    delivery.add(jobs.take().result);
    return !delivery.result.is_too_large && delivery.result.matches.empty();
  };
  for (const ScanContext* table : tables) {
    if (table != tables.front()) device.go_on_with(*table);
    for (SegmentNumber segment = 0; segment < segment_count(table->heap.blocks); ++segment) {
      pg::check_for_interrupts();
      if (jobs.has_enough()) jobs.send();
      while (!jobs.wants_more()) {
        if (!take() || !delivery.result.holds_groups) return std::nullopt;
      }
      device.add_segment(segment);
    }
  }
  jobs.send_last(true);
  while (jobs.is_busy()) {
    if (!take()) return std::nullopt;
  }
  return delivery;
}

}  // namespace

void sweep_partitions(PlanState* input) {
  std::vector<Scan*> scans;
  if (!collect_scans(input, scans) || scans.empty()) return;
  if (scans.size() == 1) return scans.front()->note_is_sole_source();

  std::vector<const ScanContext*> tables;
  for (Scan* scan : scans) {
    tables.push_back(&scan->prepare());
    if (!have_one_kernel(*tables.front(), *tables.back())) return;
  }
  const ScanContext& first = *tables.front();
  if (first.plan.devices.size() > 1 || first.device_has_failed ||
      !IsMVCCSnapshot(first.heap.snapshot))
    return;

  std::optional<Delivery> delivery;
  std::optional<DeviceScan> device;
  try {
    auto connection =
        connect_to_server(first.plan.device_is_forced ? Patience::Wait : Patience::None);
    if (!connection) return;
    device.emplace(first, first.plan.devices.front(), std::move(connection));
    if (device->is_ready()) delivery = run_jobs(*device, tables);
    device->close();
  } catch (const DeviceError&) {
    if (device) device->free_memory();
    if (first.plan.device_is_forced) throw;
  }
  if (!delivery) return;
  delivery->hand_over(tables);
  for (Scan* scan : scans) scan->note_is_swept();
}

}  // namespace offload
