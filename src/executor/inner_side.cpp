#include "executor/inner_side.h"

#include "executor/row_upload.h"
#include "executor/scan.h"
#include "executor/upper_node.h"
#include "postgres/memory.h"

namespace offload {

InnerSide::InnerSide(HashJoinState* join, uint32_t number)
    : join_(join),
      table_(number, join_kind_of(join->js.jointype)),
      fills_from_kernels_(!IsA(input(), MaterialState)) {
  // PostgreSQL's hash join must see the same rows as the device, even from a volatile plan.
  if (!fills_from_kernels_) pg::as<MaterialState>(input())->eflags |= EXEC_FLAG_REWIND;
  detach();
}

void InnerSide::lower(Lowering& lowering, const Route& route) {
  table_.lower_rows(lowering, [&](Expr* expression) { return route.resolve(expression); });
}

// Returns the first of the scans whose kernels fill the table, or null if none do.
Scan* InnerSide::attach() {
  if (!fills_from_kernels_) return nullptr;
  attach_to_scans(innerPlanState(join_), *this);
  Scan* first = nullptr;
  try {
    for_each_scan(input(), [&](Scan& scan, const Route&) {
      scan.lowered();
      if (first == nullptr) first = &scan;
    });
  } catch (const Declined&) {
    detach();
    fills_from_kernels_ = false;
    return nullptr;
  }
  return first;
}

void InnerSide::detach() {
  if (fills_from_kernels_)
    for_each_scan(input(), [&](Scan& scan, const Route&) {
      scan.detach(this);
      scan.take_only_share(false);
    });
}

// The hash join reads the same plan, before or after.
void InnerSide::rewind() {
  detach();
  pg::call(ExecReScan, input());
}

void InnerSide::create_table(Connection& connection, const ScanPlan& plan, bool is_shared) {
  CreateJoinTable request{plan.devices.front().id, table_.shape(),
                          static_cast<uint64_t>(std::min(input()->plan->plan_rows, 1e9)), id_};
  if (is_shared) request.name = shared_->name_for(table_.layout_hash());
  id_ = connection.ask<JoinTableState>(request).id;
}

bool InnerSide::make_ready(Connection& connection, const ScanPlan& plan) {
  if (filled_words_ == table_.shape().words) return true;
  if (obstacle_ != nullptr) return false;

  std::optional<bool> is_filled;
  pg::call(ExecReScan, input());
  try {
    if (shared_ != nullptr) is_filled = fill_with_others(connection, plan);
    if (!is_filled) is_filled = fill_alone(connection, plan);
  } catch (const DeviceError&) {
    rewind();
    throw;
  }
  rewind();
  if (!*is_filled) return false;
  state_ = connection.ask<JoinTableState>(IndexJoinTable{id_});
  state_.id = id_;
  if (state_.is_too_large) obstacle_ = kTooLarge;
  filled_words_ = state_.is_too_large ? 0 : table_.shape().words;
  return !state_.is_too_large;
}

bool InnerSide::fill_alone(Connection& connection, const ScanPlan& plan) {
  create_table(connection, plan, false);
  Scan* first = attach();
  return (first == nullptr || first->starts_on_device()) && fill(connection, plan);
}

std::optional<bool> InnerSide::fill_with_others(Connection& connection, const ScanPlan& plan) {
  Scan* first = attach();
  if (first == nullptr) return std::nullopt;
  create_table(connection, plan, true);
  for_each_scan(input(), [](Scan& scan, const Route&) { scan.take_only_share(true); });
  if (!first->starts_on_device()) return false;
  const std::optional<SharedFill::Phase> phase = shared_->enter(id_);
  if (!phase) {
    rewind();
    return std::nullopt;
  }
  if (phase == SharedFill::Phase::Filling) {
    // Any other error ends the query in all processes.
    try {
      shared_->leave(fill(connection, plan));
    } catch (const DeviceError&) {
      shared_->leave(false);
      throw;
    }
  }
  if (shared_->becomes_whole()) return true;
  if (obstacle_ == nullptr) obstacle_ = "another process could not fill the inner side's table";
  return false;
}

bool InnerSide::fill(Connection& connection, const ScanPlan& plan) {
  std::optional<RowUpload> upload;
  const auto start_upload = [&] {
    return upload.emplace(connection, table_.lower_upload(), input())
        .open({.device = plan.devices.front().id,
               .shape = shape_for(plan.devices.front()),
               .wait_for_build = plan.device_is_forced,
               .builds = id_});
  };
  bool is_built = fills_from_kernels_ || start_upload();
  bool is_whole = true;
  while (is_built && is_whole && obstacle_ == nullptr) {
    TupleTableSlot* row = UpperNode::pull(input());
    if (row == nullptr) {
      is_whole = !upload || upload->finish();
      break;
    }
    if (!upload) is_built = start_upload();
    is_whole = !is_built || upload->add(row);
  }
  if (upload) upload->close();
  if (!is_whole)
    obstacle_ = "the inner side has a key that the device cannot compute, or does not fit on it";
  // Reading the inner side again at every poll would cost more than the device could save.
  if (!is_built && fills_from_kernels_)
    obstacle_ = "the kernel for the inner side's rechecked rows was not built";
  return is_built && obstacle_ == nullptr;
}

}  // namespace offload
