#include "pg/nodes/plan/plan_state.h"

#include "pg/client/server.h"
#include "pg/compat/memory.h"
#include "pg/compat/settings.h"
#include "pg/compat/versions.h"
#include "pg/nodes/plan/handover.h"
#include "pg/nodes/plan/pass_choice.h"
#include "pg/nodes/plan/plan_run.h"
#include "pg/nodes/scan.h"
#include "pg/nodes/scan_node.h"

extern "C" {
#include <catalog/objectaccess.h>
}

namespace offload {
namespace {

bool leave_scans_to_host(PlanState* state, void* /*context*/) {
  if (Scan* scan = as_offload_scan(state)) scan->leave_to_host();
  return pg::walk_states_under(state, leave_scans_to_host);
}

}  // namespace

OffloadedPlan::OffloadedPlan(CustomScanState* node, int flags)
    : node_(node),
      subtree_(node->ss.ps.plan->lefttree),
      flags_(flags),
      spec_(PlanSpec::from_nodes(pg::as<CustomScan>(node->ss.ps.plan)->custom_private)),
      attempt_(DeviceAttempt::of(node->ss.ps.state)) {}

void OffloadedPlan::prepare() {
  if (std::exchange(is_prepared_, true)) return;
  const pg::MemoryScope scope(node_->ss.ps.state->es_query_cxt);
  try {
    lower();
    choice_ = choose_for_run(*plan_, attempt_);
    if (!choice_.device) fallback_ = choice_.reason;
  } catch (const Declined& declined) {
    fallback_ = declined.reason;
  }
}

void OffloadedPlan::lower() {
  EState* query = node_->ss.ps.state;
  if (!IsMVCCSnapshot(query->es_snapshot)) throw Declined{"its snapshot is not an ordinary one"};
  plan_ = take_offered_program(node_->ss.ps.plan);
  if (!plan_) {
    plan_ = lower_again(spec_, subtree_, query->es_plannedstmt, query->es_param_list_info,
                        pg::has_parameter_values(flags_) ? &node_->ss.ps : nullptr);
  }
  check_privileges();
  counters_.resize(plan_->steps.size());
}

// Stock raises the error for a missing privilege when it starts.
void OffloadedPlan::check_privileges() const {
  const auto is_denied = [](Node* node) {
    return pg::call(
        check_functions_in_node, node,
        +[](Oid function, void*) {
          InvokeFunctionExecuteHook(function);
          return !pg::may_execute(function, GetUserId());
        },
        nullptr);
  };
  for (const Expr* expression : plan_->findings.expressions) {
    if (pg::any_node(expression, is_denied))
      throw Declined{"the role may not execute one of its functions"};
  }
}

void OffloadedPlan::start() {
  prepare();
  const pg::MemoryScope scope(node_->ss.ps.state->es_query_cxt);
  if (fallback_) return fall_back(Outcome::FellBack, *fallback_);
  try {
    run_on_device();
  } catch (const Fallback& fallback) {
    fall_back(fallback.is_about_rows ? Outcome::FellBack : Outcome::NotReady, fallback.reason);
    if (fallback.is_about_rows) pg::call(leave_scans_to_host, stock_, nullptr);
  } catch (const DeviceError& error) {
    const Outcome outcome = outcome_of(error);
    if (outcome == Outcome::NotReady && settings::device_is_forced()) throw;
    if (outcome == Outcome::NotReady)
      log_fallback(format_text("query continues without device {}", choice_.device->id), error);
    fall_back(outcome, error.report().message);
  }
}

void OffloadedPlan::fall_back(Outcome outcome, std::string reason) {
  if (attempt_ != nullptr) attempt_->give_up(outcome, reason, true);
  fallback_ = std::move(reason);
  if (results_) results_->clear();
  start_stock();
}

void OffloadedPlan::start_stock() {
  if (stock_ != nullptr) return;
  EState* query = node_->ss.ps.state;
  const pg::MemoryScope scope(query->es_query_cxt);
  query->es_jit_flags |= spec_.jit_flags;
  stock_ = outerPlanState(node_) = pg::call(ExecInitNode, subtree_, query, flags_);
}

RowLimit OffloadedPlan::evaluate_limit() {
  if (!IsA(subtree_, Limit)) return {};
  const auto* limit = pg::as<Limit>(subtree_);
  const pg::MemoryScope scope(values_memory_);
  const auto evaluate = [&](Node* expression) -> std::optional<int64_t> {
    NullableDatum result{0, true};
    if (expression != nullptr) {
      result.value = pg::call([&] {
        return ExecEvalExprSwitchContext(ExecInitExpr(pg::as<Expr>(expression), nullptr),
                                         node_->ss.ps.ps_ExprContext, &result.isnull);
      });
    }
    if (!result.isnull && DatumGetInt64(result.value) < 0)
      throw Fallback{"its LIMIT or OFFSET is negative"};
    return result.isnull ? std::nullopt : std::optional(DatumGetInt64(result.value));
  };
  return {evaluate(limit->limitOffset).value_or(0), evaluate(limit->limitCount),
          limit->limitOption == LIMIT_OPTION_WITH_TIES};
}

void OffloadedPlan::run_on_device() {
  const LoweredResult& result = plan_->results.back();
  if (!results_) {
    results_.emplace(result);
    values_memory_ = pg::make_scratch_context();
    std::vector<TargetEntry*> entries;
    for (Expr* output : result.outputs)
      entries.push_back(pg::call(makeTargetEntry, output, entries.size() + 1, nullptr, false));
    PlanState* state = &node_->ss.ps;
    // The rows come from a tuplestore, and not in the virtual slot that a custom scan is given.
    state->scanopsfixed = false;
    if (plan_->host_filter != nullptr) {
      filter_ = pg::call(ExecInitQual, pg::call(make_ands_implicit, entries.back()->expr), state);
      entries.pop_back();
    }
    outputs_ = pg::call(ExecBuildProjectionInfo, pg::to_list(entries), state->ps_ExprContext,
                        state->ps_ResultTupleSlot, state, nullptr);
  }
  MemoryContextReset(values_memory_);
  const RowLimit limit = evaluate_limit();
  if (limit.count == 0) {
    results_->start(limit);
    has_result_ = true;
    return;
  }

  recall_passes(*plan_);
  for (const std::vector<StepCounters> before = counters_;; counters_ = before) {
    size_t running_step = 0;
    try {
      run_program(limit, running_step);
      break;
    } catch (const DeviceError& error) {
      if (error.report().message != kDoesNotFit) throw;
      // A helper may be the one that is too small.
      if (std::exchange(choice_.helpers, {}).empty() &&
          !add_passes(*plan_, running_step, error.report()))
        throw;
    }
  }
  if (attempt_ != nullptr) attempt_->has_used_device = true;
  ++runs_;
  has_result_ = true;
}

void OffloadedPlan::run_program(RowLimit limit, size_t& running_step) {
  std::unique_ptr<Connection> connection =
      connect_to_server(settings::device_is_forced() ? Patience::Wait : Patience::None);
  if (!connection) throw Fallback{"the compute server has not started yet", false};
  if (attempt_ != nullptr) connection->set_deadline(attempt_->deadline());
  const auto close = [&] {
    connection->send(CloseProgram{});
    recycle(std::move(connection));
  };
  const auto start_upload = [&](::Plan* plan) {
    PlanState* state = state_of_upload(plan);
    if (std::exchange(uploads_.at(plan).has_run, true)) pg::call(ExecReScan, state);
    return state;
  };
  try {
    RunContext run(node_, spec_, *plan_, *choice_.device, *connection);
    const pg::MemoryScope scope(run.memory);
    PlanRun(run, {counters_, build_ns_, *results_, outputs_, limit, start_upload, values_memory_,
                  attempt_, choice_.helpers, running_step})
        .execute();
  } catch (const Fallback&) {
    close();
    throw;
  }
  close();
}

PlanState* OffloadedPlan::state_of_upload(::Plan* plan) {
  if (uploads_.contains(plan)) return uploads_.at(plan).state;
  EState* query = node_->ss.ps.state;
  const pg::MemoryScope scope(query->es_query_cxt);
  PlanState* state =
      pg::call(ExecInitNode, plan, query, flags_ & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
  uploads_[plan] = {state};
  node_->custom_ps = pg::call(lappend, node_->custom_ps, state);
  return state;
}

TupleTableSlot* OffloadedPlan::next_row() {
  PlanState* state = &node_->ss.ps;
  ExprContext* context = state->ps_ExprContext;
  ResetExprContext(context);
  while (stock_ == nullptr) {
    context->ecxt_scantuple = results_->next(!ScanDirectionIsBackward(state->state->es_direction));
    if (context->ecxt_scantuple == nullptr) return nullptr;
    if (ExecQual(filter_, context)) return ExecProject(outputs_);
    ResetExprContext(context);
    CHECK_FOR_INTERRUPTS();
  }
  TupleTableSlot* row = ExecProcNode(stock_);
  if (TupIsNull(row)) return nullptr;
  slot_getallattrs(row);
  TupleTableSlot* result = ExecClearTuple(state->ps_ResultTupleSlot);
  std::copy_n(row->tts_values, result->tts_tupleDescriptor->natts, result->tts_values);
  std::copy_n(row->tts_isnull, result->tts_tupleDescriptor->natts, result->tts_isnull);
  return ExecStoreVirtualTuple(result);
}

void OffloadedPlan::rescan() {
  Bitmapset* changed = node_->ss.ps.chgParam;
  // A node whose parameters have changed starts again at its next row.
  if (stock_ != nullptr && stock_->chgParam == nullptr) pg::call(ExecReScan, stock_);
  if (!has_result_) return;
  if (changed == nullptr) return results_->rewind();
  for (const auto& [plan, upload] : uploads_)
    pg::call(UpdateChangedParamSet, upload.state, changed);
  has_result_ = false;
}

void OffloadedPlan::end() {
  for (size_t step = 0; attempt_ != nullptr && step < counters_.size(); ++step) {
    for (const ScanCounters& table : counters_[step].tables) attempt_->note_pages(table);
    attempt_->interpreted_ns += counters_[step].jobs.tiers.interpreted_ns;
  }
  if (results_) results_->clear();
  for (const auto& [plan, upload] : uploads_) pg::call(ExecEndNode, upload.state);
  if (stock_ != nullptr) pg::call(ExecEndNode, stock_);
}

}  // namespace offload
