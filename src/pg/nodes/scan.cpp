#include "pg/nodes/scan.h"

#include <numeric>

#include "pg/nodes/runs.h"
#include "pg/sources/row_fetcher.h"
#include "pg/compat/memory.h"

extern "C" {
#include <executor/executor.h>
#include <pgstat.h>
}

namespace offload {
namespace {

constexpr BlockNumber kPagesToReachSubqueries = 64;
// Each costs a job, and statement_timestamp() changes with every FETCH. The host does the rest.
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

bool has_consumer(const std::vector<Attachment>& attachments, Consumer::Kind kind) {
  return std::ranges::any_of(attachments,
                             [&](const Attachment& one) { return one.consumer->kind() == kind; });
}

}  // namespace

LoweredScan lower_scan(Index table, const ScanPlan& plan,
                       const std::vector<Attachment>& attachments, ParamListInfo parameters) {
  // A sink must see only rows that pass every condition, so the host's become columns.
  const bool has_sink = !attachments.empty();
  Lowering lowering(
      table, {.host_columns = has_sink && !has_consumer(attachments, Consumer::Kind::JoinTable),
              .parameters = parameters});
  for (const auto& [expression, placement, level] : by_security_level(plan.conditions)) {
    if (has_sink || placement != Placement::Host)
      lowering.add_condition(expression, placement == Placement::Host || level > 0);
  }
  for (const auto& [consumer, route] : attachments) consumer->lower(lowering, route);
  for (const auto& [consumer, route] : attachments) consumer->finish_lowering(lowering, route);
  return std::move(lowering.scan());
}

Scan::Scan(CustomScanState* node)
    : node_(node),
      plan_(ScanPlan::from_nodes(plan_node(node)->custom_exprs, plan_node(node)->custom_private)),
      needs_tuples_(reads_columns(node)),
      projection_(node->ss) {
  for (const PlannedCondition& condition : plan_.conditions) {
    conditions_.push_back(
        pg::call([&] { return ExecInitQual(list_make1(condition.expression), &node->ss.ps); }));
    needs_tuples_ = needs_tuples_ || condition.placement == Placement::Host;
  }
}

const LoweredScan& Scan::lowered() {
  if (lowered_) return *lowered_;
  const pg::MemoryScope scope(node_->ss.ps.state->es_query_cxt);
  try {
    return lowered_.emplace(lower_scan(plan_node(node_)->scan.scanrelid, plan_, attachments_,
                                       node_->ss.ps.state->es_param_list_info));
  } catch (const Declined& declined) {
    if (feeds(Consumer::Kind::JoinTable)) throw;
    // The planner has lowered a join's clauses only one by one.
    if (plan_.device_is_forced && !feeds(Consumer::Kind::Join))
      throw no_longer_offloadable(declined);
    is_declined_ = true;
    return lowered_.emplace();
  }
}

void Scan::attach(Attachment attachment) {
  forget_lowering();
  attachments_.push_back(std::move(attachment));
}

void Scan::detach(const Consumer* consumer) {
  forget_lowering();
  std::erase_if(attachments_, [&](const Attachment& one) { return one.consumer == consumer; });
}

bool Scan::feeds(Consumer::Kind kind) const { return has_consumer(attachments_, kind); }

void Scan::forget_lowering() {
  rewind();
  context_.reset();
  arguments_.reset();
  lowered_.reset();
  is_declined_ = false;
  changes_followed_ = 0;
}

const ScanContext& Scan::prepare() {
  EState* query = node_->ss.ps.state;
  Relation relation = node_->ss.ss_currentRelation;
  const pg::MemoryScope scope(query->es_query_cxt);
  if (!context_) {
    arguments_.emplace(lowered().arguments, node_->ss.ps.ps_ExprContext);
    context_.emplace(ScanContext{plan_, lowered(), arguments_->block(),
                                 HeapScan::begin(relation, query->es_snapshot), counters_});
    joins_.clear();
    for (const auto& [consumer, route] : attachments_) {
      context_->consumers.push_back(consumer);
      if (consumer->kind() == Consumer::Kind::Join) joins_.push_back(consumer);
    }
    context_->device_has_failed = is_declined_;
  }
  if (std::exchange(is_prepared_, true)) return *context_;
  // The processes of a parallel scan must agree on where it ends.
  if (shared_ != nullptr) context_->heap.blocks = shared_->blocks;
  context_->is_sole_source = is_sole_source_;
  pg::call([&] { pgstat_count_heap_scan(relation); });
  run_ = current_run;
  arguments_->compute();
  if (has_consumers() && arguments_->awaits_subquery()) reach_subqueries();
  return *context_;
}

// A consumer's rechecks cannot be taken back, and make PostgreSQL build a join's tables too. So the
// first rows are tested beforehand, no further than PostgreSQL would go for its first row.
void Scan::reach_subqueries() {
  std::vector<BlockNumber> blocks(std::min(kPagesToReachSubqueries, context_->heap.blocks));
  std::iota(blocks.begin(), blocks.end(), 0);
  TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
  PageReader reader(context_->heap, blocks);
  while (const VisiblePage* page = reader.next()) {
    for (const OffsetNumber offset : page->offsets) {
      pg::call(fetch_row, context_->heap, page->block, offset, slot);
      const bool passes = passes_all_conditions(slot);
      if (arguments_->is_outdated()) arguments_->compute();
      if (passes || !arguments_->awaits_subquery()) return;
    }
  }
}

MatchCursor& Scan::cursor() {
  if (!cursor_)
    cursor_.emplace(prepare(),
                    shared_ != nullptr && takes_only_share_
                        ? std::optional(SegmentDeal{shared_->owners(), shared_->turns.data()})
                        : std::nullopt);
  return *cursor_;
}

bool Scan::starts_on_device() { return cursor().starts_on_device(); }

TupleTableSlot* Scan::next_row() {
  TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
  if (is_swept_) return pg::call(ExecClearTuple, slot);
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

// What a consumer has got stands, like the rows that a hash join or a sort has read ahead.
void Scan::follow_settings() {
  if (has_consumers() || shared_ != nullptr || changes_followed_ == kMaxChangesFollowed ||
      !arguments_->surroundings_have_changed())
    return;
  cursor().start_over();
  arguments_->compute();
  if (++changes_followed_ == kMaxChangesFollowed) context_->device_has_failed = true;
}

// With calls for each row, a scan that waits for its kernel would be slower than a sequential one.
[[gnu::flatten]] TupleTableSlot* Scan::result_at_hand() {
  if (!cursor_ || is_swept_ || run_ != current_run || node_->ss.ps.state->es_epq_active != nullptr)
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
  if (!accept(match, node_->ss.ss_ScanTupleSlot)) return false;
  for (Consumer* join : joins_)
    join->note_row({match.position(), !match.needs_recheck, match.is_from_device});
  return true;
}

bool Scan::accept(const Match& match, TupleTableSlot* slot) {
  if (!needs_tuples_ && !match.needs_recheck) {
    point_at_row(context_->heap, match.block, match.offset, slot);
    return true;
  }
  fetch_row(context_->heap, match.block, match.offset, slot);
  if (!match.needs_recheck && has_consumers()) return true;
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
  is_prepared_ = is_sole_source_ = is_swept_ = false;
}

}  // namespace offload
