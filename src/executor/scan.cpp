#include "executor/scan.h"

#include "heap/row_fetcher.h"
#include "postgres/memory.h"

extern "C" {
#include <executor/executor.h>
#include <pgstat.h>
}

namespace offload {
namespace {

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
      needs_tuples_(reads_columns(node)) {
  for (const PlannedCondition& condition : plan_.conditions) {
    conditions_.push_back(
        pg::call([&] { return ExecInitQual(list_make1(condition.expression), &node->ss.ps); }));
    needs_tuples_ = needs_tuples_ || condition.placement == Placement::Host;
  }
}

const LoweredScan& Scan::lowered() {
  if (lowered_) return *lowered_;
  const pg::MemoryScope scope(node_->ss.ps.state->es_query_cxt);
  Lowering lowering(
      plan_node(node_)->scan.scanrelid,
      {.host_columns = plan_.aggregates(), .parameters = node_->ss.ps.state->es_param_list_info});
  for (PlannedCondition& condition : plan_.conditions) {
    if (condition.placement == Placement::Host) continue;
    try {
      lowering.add_condition(condition.expression, condition.placement == Placement::DeviceInOrder);
    } catch (const Declined& declined) {
      throw no_longer_offloadable(declined);
    }
  }
  try {
    if (plan_.aggregates()) readers_ = lower_grouping(lowering, plan_.grouping.outputs);
  } catch (const Declined& declined) {
    throw no_longer_offloadable(declined);
  }
  return lowered_.emplace(std::move(lowering.scan()));
}

void Scan::start() {
  EState* query = node_->ss.ps.state;
  Relation relation = node_->ss.ss_currentRelation;
  const pg::MemoryScope scope(query->es_query_cxt);
  if (!context_) {
    arguments_.emplace(lowered().arguments, node_->ss.ps.ps_ExprContext);
    context_.emplace(ScanContext{plan_, lowered(), arguments_->block(),
                                 HeapScan::begin(relation, query->es_snapshot), counters_});
  }
  if (const std::optional<GroupSink>& sink = lowered().pipeline.sink; sink && !groups_) {
    if (store_ == nullptr) throw std::logic_error("aggregating scan is not under an OffloadAgg");
    context_->groups = &groups_.emplace(sink->shape(), readers_, *store_);
  }
  // The processes of a parallel scan must agree on where it ends.
  if (shared_ != nullptr) context_->heap.blocks = shared_->blocks;
  pg::call([&] { pgstat_count_heap_scan(relation); });
  arguments_->compute();
  cursor_.emplace(*context_, shared_ != nullptr ? shared_->turns.data() : nullptr);
}

TupleTableSlot* Scan::next_row() {
  if (!cursor_) start();
  TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
  const bool backward = ScanDirectionIsBackward(node_->ss.ps.state->es_direction);
  for (;;) {
    pg::check_for_interrupts();
    if (arguments_->is_outdated()) {
      arguments_->compute();
      cursor_->redo();
    }
    const std::optional<Match> match = backward ? cursor_->previous() : cursor_->next();
    if (!match && groups_) groups_->flush();
    if (!match) return pg::call(ExecClearTuple, slot);
    if (accept(*match, slot)) return slot;
  }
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
  return first_failing(slot, false) == nullptr;
}

const PlannedCondition* Scan::first_failing(TupleTableSlot* slot, bool host_only) {
  ExprContext* context = node_->ss.ps.ps_ExprContext;
  context->ecxt_scantuple = slot;
  for (size_t index = 0; index < conditions_.size(); ++index) {
    if (host_only && plan_.conditions[index].placement != Placement::Host) continue;
    if (!pg::call(ExecQualAndReset, conditions_[index], context)) return &plan_.conditions[index];
  }
  return nullptr;
}

void Scan::rewind() {
  if (cursor_) cursor_->close();
  cursor_.reset();
  if (groups_) groups_->discard();
}

}  // namespace offload
