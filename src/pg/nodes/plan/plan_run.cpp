#include "pg/nodes/plan/plan_run.h"

#include "common/stopwatch.h"
#include "pg/compat/memory.h"
#include "pg/compat/settings.h"
#include "pg/lower/expression_review.h"
#include "pg/lower/plan/passes.h"
#include "pg/nodes/plan/host_tasks.h"
#include "pg/nodes/scan_context.h"

namespace offload {
namespace {

// The host takes longer for a row than stock does, and has no workers or indexes.
constexpr uint64_t kFewRechecks = 1 << 14;
constexpr uint64_t kRowsPerRecheck = 16;

bool reads_subquery(const ArgumentSource& source) {
  return pg::any_node(source.expression, [](Node* node) {
    return IsA(node, Param) && pg::as<Param>(node)->paramkind == PARAM_EXEC;
  });
}

}  // namespace

void PlanRun::execute() {
  // Stock tests a gate before anything else, and so runs the subqueries in it.
  for (Expr* gate : run_.plan.findings.gates) {
    if (waiting_subqueries(gate, run_.expressions).empty()) continue;
    // The program has not computed its own subqueries yet, so PostgreSQL runs those too.
    gate = pg::transform(gate, [&](Expr* part) {
      return pg::as<Expr>(shadowed_parameter(part, run_.spec.shadow_parameters));
    });
    bool is_null = false;
    pg::call([&] {
      ExecEvalExprSwitchContext(ExecInitExpr(gate, nullptr), run_.expressions, &is_null);
    });
  }
  open_program();
  for (size_t position = 0; position < run_.plan.steps.size(); ++position) {
    for (const RelationId input : inputs_of(run_.plan, position)) ++readers_left_[input];
  }

  auto result = run_.plan.results.begin();
  for (size_t position = 0; position < run_.plan.steps.size(); ++position) {
    if (position != result->step) {
      // A relation that is split is filled when it is read.
      if (!run_.plan.passes.contains(run_.plan.program.steps[position].target.value()))
        run_step(position, nullptr);
    } else if (result->feeds_next_step) {
      ResultStore rows(*result);
      run_step(position, &rows);
      host_input_ = {&*result++, &rows};
      run_step(++position, nullptr);
      rows.clear();
    } else if (result->scalar == nullptr) {
      run_step(position, &around_.results);
    } else {
      ResultStore rows(*result);
      run_step(position, &rows);
      keep_scalar(*result++, rows);
    }
  }
}

void PlanRun::open_program() {
  for (const ScalarSubquery& scalar : run_.plan.findings.scalars) {
    for (int index = 0; index < list_length(scalar.subplan->setParam); ++index) {
      run_.expressions
          ->ecxt_param_exec_vals[run_.spec.shadow_parameters +
                                 list_nth_int(scalar.subplan->setParam, index)]
          .isnull = true;
    }
  }
  OpenProgram request{
      run_.device.id,    shape_for(run_.device),
      run_.plan.program, build_request(settings::device_is_forced(), around_.attempt),
      run_.name,         run_.node->ss.ps.state->es_instrument != 0};
  for (size_t position = 0; position < run_.plan.steps.size(); ++position) {
    const std::vector<ArgumentSource>& sources = run_.plan.steps[position].scan.arguments;
    ArgumentValues& values = arguments_.emplace_back(sources, run_.expressions);
    Pipeline& pipeline = request.program.steps[position].pipeline;
    if (!pipeline.has_kernel) continue;
    values.compute();
    pipeline.settled = settled_arguments(sources, values.block());
  }
  TopOrder& top = request.program.relations[request.program.steps.back().target.value()].top;
  top.keeps_ties = top.keeps_ties || around_.limit.keeps_ties;
  if (top.rank_words != 0 && around_.limit.end() <= kMaxTopRows) top.count = around_.limit.end();

  if (!around_.helpers.empty()) opened_ = request;

  const Stopwatch waited;
  const auto state = run_.connection.ask<ProgramState>(std::move(request));
  around_.build_ns += waited.nanoseconds();
  run_.connection.set_spinning(std::chrono::microseconds(state.spin_us));
  largest_relation_bytes_ = state.largest_relation_bytes;
  if (!state.ready) throw Fallback{kStillBuilding, false};
  if (state.interprets && around_.attempt != nullptr) around_.attempt->interprets = true;
}

void PlanRun::run_step(size_t position, ResultStore* results) {
  if (results != nullptr) results->start(results == &around_.results ? around_.limit : RowLimit{});
  finish_step(position, results);
  if (results != nullptr) results->finish(around_.outputs, around_.counters[position]);

  // The steps that fill a split relation read their inputs as late as that is read.
  const std::function<void(size_t)> note_done = [&](size_t done) {
    for (const RelationId input : inputs_of(run_.plan, done)) {
      if (--readers_left_[input] == 0) emptied_.push_back(input);
      if (run_.plan.passes.contains(input)) for_each_filler(input, note_done);
    }
  };
  note_done(position);
}

void PlanRun::for_each_filler(RelationId relation, const std::function<void(size_t)>& visit) const {
  for (size_t position = 0; position < run_.plan.steps.size(); ++position) {
    if (run_.plan.program.steps[position].target == relation) visit(position);
  }
}

void PlanRun::finish_step(size_t position, ResultStore* results) {
  std::vector<RelationId> split = inputs_of(run_.plan, position);
  std::erase_if(split, [&](RelationId input) { return !run_.plan.passes.contains(input); });
  bool is_first = true;
  const std::function<void(std::span<const RelationId>)> run_passes =
      [&](std::span<const RelationId> inputs) {
        if (inputs.empty()) return run_pass(position, results, std::exchange(is_first, false));
        Pass& pass = run_.plan.passes.at(inputs.front());
        for (pass.number = 0; pass.number < pass.count; ++pass.number) {
          emptied_.push_back(inputs.front());
          if (const LoweredGroups* groups = run_.plan.steps[position].source_groups;
              groups != nullptr && run_.plan.program.steps[position].source == inputs.front())
            run_.forget(*groups);
          for_each_filler(inputs.front(), [&](size_t filler) { finish_step(filler, nullptr); });
          run_passes(inputs.subspan(1));
        }
      };
  run_passes(split);

  const LoweredGroups* groups = run_.plan.steps[position].groups;
  if (groups == nullptr || groups->merged) return;
  if (groups->layout.contests.collated.any())
    add_parts(*groups, run_.connection.ask<Rows>(FetchTies{}));
  send_groups(run_, *groups);
}

void PlanRun::run_pass(size_t position, ResultStore* results, bool is_first) {
  const Stopwatch elapsed;
  const LoweredStep& step = run_.plan.steps[position];
  const Step& program_step = run_.plan.program.steps[position];
  const bool has_kernel = program_step.pipeline.has_kernel;
  const StepCounters before = around_.counters[position];
  around_.running_step = position;
  has_started_again_ = false;
  for (bool starts_again = false;; starts_again = true) {
    if (has_kernel &&
        (!run_.plan.passes.empty() || std::ranges::any_of(step.scan.arguments, reads_subquery)))
      arguments_[position].compute();
    start_step(position, starts_again);
    if (try_step(position, results)) break;
    if (!is_first) throw Fallback{"only a later pass needs a subquery's value"};
    if (results != nullptr) results->start(results->limit());
    if (step.groups != nullptr) run_.forget(*step.groups);
    around_.counters[position] = before;
  }

  const size_t sink = program_step.pipeline.sink_counter();
  StepCounters& after = around_.counters[position];
  if (!has_kernel || step.merges_parts || after.jobs.counted[sink] != before.jobs.counted[sink] ||
      after.rechecked != before.rechecked ||
      (step.groups != nullptr && step.groups->layout.has_one_group))
    may_have_rows_.insert(program_step.target.value());
  if (results != nullptr && has_kernel) fetch_results(position, *results);
  ++after.passes;
  after.elapsed_ns += elapsed.nanoseconds();
}

void PlanRun::start_step(size_t position, bool starts_again) {
  run_.connection.send_with_next(StartStep{static_cast<uint32_t>(position),
                                           arguments_[position].block().words(), starts_again,
                                           std::exchange(emptied_, {})});
}

bool PlanRun::try_step(size_t position, ResultStore* results) {
  const LoweredStep& step = run_.plan.steps[position];
  const Step& program_step = run_.plan.program.steps[position];
  StepCounters& counters = around_.counters[position];
  HostStep::ResultSink sink;
  if (results != nullptr)
    sink = [&](std::span<const NullableDatum> fields) { results->add(run_, fields, false); };
  HostStep host(run_, position, counters, std::move(sink));

  if (step.merges_parts) {
    merge_parts(*step.source_groups);
  } else if (const auto* uploaded = step.leaf_as<UploadOperator>()) {
    upload(*uploaded, host);
  } else if (const auto* task = step.leaf_as<HostOperator>()) {
    run_host_task(run_, *task, *host_input_.first, *host_input_.second,
                  [&](std::span<const NullableDatum> columns) { host.take_made(columns); });
  } else if (step.leaf != nullptr) {
    if (!feed_tables(position, host, results)) return false;
  } else if (!program_step.pipeline.has_kernel) {
    for_each_reply({program_step.source.value()}, false,
                   [&](const Rows& rows) { host.take(rows); });
  } else {
    const auto result = run_.connection.ask<JobResult>(RunJob{});
    counters.jobs.add(result);
    if (result.rechecks != 0 && !settle_rechecks(position, host, run_.connection)) return false;
  }
  host.flush();
  return true;
}

bool PlanRun::settle_rechecks(size_t position, HostStep& host, Connection& device) {
  StepCounters& counters = around_.counters[position];
  const Step& step = run_.plan.program.steps[position];
  const uint32_t words = std::max(1U, step.pipeline.source.words);
  const uint64_t most = settings::device_is_forced() || arguments_[position].awaits_subquery()
                            ? UINT64_MAX
                            : kFewRechecks + run_.plan.scanned_rows() / kRowsPerRecheck;
  for (uint64_t left = 1; left != 0;) {
    const auto rows = device.ask<Rows>(FetchRechecks{});
    left = rows.left;
    if (left > most) throw Fallback{"the device is unsure of too many rows"};
    counters.rechecked += rows.words.size() / words;
    host.take(rows);
    if (host.has_run_subquery()) return false;
  }
  return true;
}

void PlanRun::upload(const UploadOperator& upload, HostStep& host) {
  if (upload.is_pruned) return;
  const pg::MemoryScope scope(run_.node->ss.ps.state->es_query_cxt);
  PlanState* state = around_.start_upload(upload.plan);
  for (TupleTableSlot* row = nullptr; row = pg::call(ExecProcNode, state), !TupIsNull(row);)
    host.take_uploaded(row);
}

}  // namespace offload
