#include "pg/nodes/scan.h"

#include "pg/compat/memory.h"
#include "pg/compat/plan_markers.h"
#include "pg/nodes/runs.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/row_fetcher.h"

extern "C" {
#include <executor/executor.h>
#include <optimizer/paths.h>
#include <pgstat.h>
}

namespace offload {
namespace {

// Each change of an argument costs a job, and statement_timestamp() changes with every FETCH. After
// this many changes, the host does the rest of the scan.
constexpr int kMaxChangesFollowed = 8;

CustomScan* plan_node(const CustomScanState* node) { return pg::as<CustomScan>(node->ss.ps.plan); }

Error no_longer_offloadable(const Declined& declined) {
  return Error({sqlstate::kInternalError, "a planned scan can no longer be offloaded",
                format_text("The reason is that {}.", declined.reason)});
}

bool reads_columns(const CustomScanState* node) {
  return node->ss.ps.ps_ProjInfo == nullptr ||
         pg::any_node(node->ss.ps.plan->targetlist, [](Node* part) { return IsA(part, Var); });
}

}  // namespace

Scan::Scan(CustomScanState* node)
    : node_(node),
      plan_(ScanPlan::from_nodes(plan_node(node)->custom_exprs, plan_node(node)->custom_private)),
      attempt_(DeviceAttempt::of(node->ss.ps.state)),
      needs_tuples_(reads_columns(node)),
      projection_(node->ss) {
  if (attempt_ != nullptr) plan_.devices = attempt_->devices;
  // Another module's hook may have replaced the statement, by which the attempt is found.
  const bool will_learn_devices = IsParallelWorker() && node->ss.ps.plan->parallel_aware;
  if (plan_.devices.empty() && !will_learn_devices) {
    plan_.devices.emplace_back();
    leave_to_host();
  }
  for (const PlannedCondition& condition : plan_.conditions) {
    conditions_.push_back(
        pg::call([&] { return ExecInitQual(list_make1(condition.expression), &node->ss.ps); }));
    needs_tuples_ = needs_tuples_ || condition.placement == Placement::Host;
  }
}

void Scan::share(SharedScan* shared) {
  shared_ = shared;
  if (!IsParallelWorker()) {
    for (const PlannedDevice& device : plan_.devices)
      shared->devices.at(shared->device_count++) = {FixedText<8>() = device.id, device.is_gpu,
                                                    device.compute_units};
    return;
  }
  plan_.devices.clear();
  for (const auto& [id, is_gpu, compute_units] :
       std::span(shared->devices).first(shared->device_count))
    plan_.devices.push_back({std::string(id.view()), "", is_gpu, compute_units});
}

void Scan::end() {
  rewind();
  if (attempt_ != nullptr) return attempt_->note_pages(counters_);

  // A prepared plan stays correct whatever is resident, but may have the wrong number of workers.
  const uint64_t read = counters_[Counter::PagesStreamed];
  const uint64_t all = read + counters_[Counter::PagesResident] + counters_[Counter::PagesSkipped];
  const bool has_filled = read > 2 * counters_[Counter::PagesUnsettled] &&
                          may_use_cache(node_->ss.ss_currentRelation, lowered().columns);
  if (all >= static_cast<uint64_t>(min_parallel_table_scan_size) && all > 0 &&
      plan_.expects_reading != (2 * read > all && !has_filled))
    pg::invalidate_marked_plans(RelationGetRelid(node_->ss.ss_currentRelation));
}

const LoweredScan& Scan::lowered() {
  if (lowered_) return *lowered_;
  const pg::MemoryScope scope(node_->ss.ps.state->es_query_cxt);
  try {
    Lowering lowering(plan_node(node_)->scan.scanrelid,
                      {.parameters = node_->ss.ps.state->es_param_list_info});
    for (const auto& [expression, placement, level] : by_security_level(plan_.conditions)) {
      if (placement != Placement::Host) lowering.add_final_condition(expression, level > 0);
    }
    return lowered_.emplace(std::move(lowering.scan()));
  } catch (const Declined& declined) {
    if (plan_.device_is_forced) throw no_longer_offloadable(declined);
    is_declined_ = true;
    return lowered_.emplace();
  }
}

const ScanContext& Scan::prepare() {
  EState* query = node_->ss.ps.state;
  Relation relation = node_->ss.ss_currentRelation;
  const pg::MemoryScope scope(query->es_query_cxt);
  if (!context_) {
    arguments_.emplace(lowered().arguments, node_->ss.ps.ps_ExprContext);
    context_.emplace(ScanContext{plan_, lowered(), arguments_->block(),
                                 HeapScan::begin(relation, query->es_snapshot), counters_, attempt_,
                                 query->es_instrument != 0});
    if (attempt_ != nullptr) attempt_->has_used_device = true;
    context_->device_has_failed = is_declined_;
  }
  // The processes of a parallel scan must agree on where it ends.
  if (shared_ != nullptr) context_->heap.blocks = shared_->blocks;
  pg::call([&] { pgstat_count_heap_scan(relation); });
  run_ = current_run;
  arguments_->compute();
  return *context_;
}

MatchCursor& Scan::cursor() {
  if (!cursor_)
    cursor_.emplace(prepare(), shared_ != nullptr ? std::optional(SegmentDeal{
                                                        shared_->owners(), shared_->turns.data()})
                                                  : std::nullopt);
  return *cursor_;
}

TupleTableSlot* Scan::next_row() {
  TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
  cursor();
  if (std::exchange(run_, current_run) != current_run) follow_settings();
  const bool backward = ScanDirectionIsBackward(node_->ss.ps.state->es_direction);
  for (;;) {
    pg::check_for_interrupts();
    if (arguments_->is_outdated()) {
      arguments_->compute();
      cursor_->redo();
    }
    const std::optional<Match> match = backward ? cursor_->previous() : cursor_->next();
    if (!match) return pg::call(ExecClearTuple, slot);
    if (pg::call([&] { return take(*match) || take_row_at_hand(); })) return slot;
  }
}

void Scan::follow_settings() {
  if (shared_ != nullptr || changes_followed_ == kMaxChangesFollowed ||
      !arguments_->surroundings_have_changed())
    return;
  cursor().start_over();
  arguments_->compute();
  if (++changes_followed_ == kMaxChangesFollowed) context_->device_has_failed = true;
}

// With calls for each row, a scan that waits for its kernel would be slower than a sequential one.
[[gnu::flatten]] TupleTableSlot* Scan::result_at_hand() {
  if (!cursor_ || run_ != current_run || node_->ss.ps.state->es_epq_active != nullptr)
    return nullptr;
  return take_row_at_hand() ? projection_.of(node_->ss.ss_ScanTupleSlot) : nullptr;
}

[[gnu::flatten]] bool Scan::take_row_at_hand() {
  if (ScanDirectionIsBackward(node_->ss.ps.state->es_direction)) return false;
  while (cursor_->has_more_at_hand() && !arguments_->is_outdated()) {
    if (take(cursor_->next_at_hand())) return true;
    CHECK_FOR_INTERRUPTS();
  }
  return false;
}

bool Scan::take(const Match& match) {
  ResetExprContext(node_->ss.ps.ps_ExprContext);
  return accept(match, node_->ss.ss_ScanTupleSlot);
}

bool Scan::accept(const Match& match, TupleTableSlot* slot) {
  if (!needs_tuples_ && !match.needs_recheck) {
    point_at_row(context_->heap, match.block, match.offset, slot);
    return true;
  }
  fetch_row(context_->heap, match.block, match.offset, slot);
  if (match.needs_recheck)
    ++counters_[match.is_from_device ? Counter::Rechecked : Counter::WithoutDevice];
  const PlannedCondition* failing = first_failing(slot, !match.needs_recheck);
  if (failing == nullptr) return true;
  ++counters_[failing->placement == Placement::Host ? Counter::RemovedByHost
                                                    : Counter::RemovedByDevice];
  return false;
}

bool Scan::passes_all_conditions(TupleTableSlot* slot) {
  return pg::call([&] {
    ResetExprContext(node_->ss.ps.ps_ExprContext);
    return first_failing(slot, false) == nullptr;
  });
}

const PlannedCondition* Scan::first_failing(TupleTableSlot* slot, bool host_only) {
  ExprContext* context = node_->ss.ps.ps_ExprContext;
  context->ecxt_scantuple = slot;
  for (size_t index = 0; index < conditions_.size(); ++index) {
    if (host_only && plan_.conditions[index].placement != Placement::Host) continue;
    if (!ExecQual(conditions_[index], context)) return &plan_.conditions[index];
  }
  return nullptr;
}

void Scan::rewind() {
  if (cursor_) cursor_->close();
  cursor_.reset();
}

}  // namespace offload
