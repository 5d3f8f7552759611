// The parts of a PlanRun that read a relation's rows from the device.
#include "pg/compat/memory.h"
#include "pg/lower/expression_review.h"
#include "pg/nodes/plan/plan_run.h"

extern "C" {
#include <utils/datum.h>
}

namespace offload {
namespace {

// A socket has room for a reply of this size, so the server sends it while the last is being read.
constexpr uint32_t kPipelinedBytes = 128 << 10;

}  // namespace

void PlanRun::for_each_reply(FetchRows request, bool asks_ahead,
                             const std::function<void(const Rows&)>& take) {
  const uint32_t words = run_.plan.program.relations[request.relation].layout.words();
  run_.connection.send(request);
  request.unwanted = 0;
  for (bool has_more = true; has_more;) {
    const auto rows = run_.connection.receive<Rows>();
    request.skipped += rows.words.size() / words;
    has_more = rows.left != 0;
    if (has_more && asks_ahead) run_.connection.send(request);
    take(rows);
    if (has_more && !asks_ahead) run_.connection.send(request);
  }
}

void PlanRun::add_parts(const LoweredGroups& lowered, const Rows& parts) {
  for (size_t at = 0; at < parts.words.size(); at += lowered.layout.words()) {
    pg::check_for_interrupts();
    const pg::MemoryScope scope(run_.expressions->ecxt_per_tuple_memory);
    run_.host_groups(lowered).add_part(std::span(parts.words).subspan(at, lowered.layout.words()),
                                       parts.heap);
    ResetExprContext(run_.expressions);
    run_.check_memory();
  }
}

void PlanRun::merge_parts(const LoweredGroups& lowered) {
  if (lowered.keys.empty()) run_.host_groups(lowered).group_for({});
  for_each_reply({lowered.relation}, false, [&](const Rows& rows) { add_parts(lowered, rows); });
  send_groups(run_, lowered);
}

void PlanRun::fetch_results(size_t position, ResultStore& results) {
  const LoweredStep& step = run_.plan.steps[position];
  const RelationId relation = run_.plan.program.steps[position].target.value();
  const uint32_t words = run_.plan.program.relations[relation].layout.words();
  std::vector<NullableDatum> fields(step.fields.size());
  // A later pass could have earlier rows.
  const uint64_t unwanted = run_.plan.passes.empty() ? results.unwanted_rows() : 0;
  for_each_reply({relation, 0, kPipelinedBytes, unwanted}, true, [&](const Rows& rows) {
    results.note_dropped(rows.dropped);
    for (size_t at = 0; at < rows.words.size(); at += words) {
      pg::check_for_interrupts();
      const pg::MemoryScope scope(run_.expressions->ecxt_per_tuple_memory);
      for (size_t index = 0; index < fields.size(); ++index)
        fields[index] = step.fields[index].second->read(std::span(rows.words).subspan(at, words),
                                                        rows.heap, run_.escapes);
      results.add(run_, fields, true);
      ResetExprContext(run_.expressions);
    }
  });
  results.end_run();
  emptied_.push_back(relation);
}

void PlanRun::keep_scalar(const LoweredResult& result, ResultStore& rows) {
  if (rows.size() > 1) throw Fallback{"a subquery returns more than one row"};
  ExprContext* context = run_.expressions;
  context->ecxt_scantuple = pg::call([&] { return rows.next(true); });
  for (int index = 0;
       context->ecxt_scantuple != nullptr && index < list_length(result.scalar->setParam);
       ++index) {
    Expr* output = result.outputs.at(index);
    if (!review_expression(output, {.allows_columns = true}) ||
        !waiting_subqueries(output, context).empty())
      throw Fallback{"a subquery's value needs a function that may be a user's"};
    ParamExecData& parameter =
        context->ecxt_param_exec_vals[run_.spec.shadow_parameters +
                                      list_nth_int(result.scalar->setParam, index)];
    ExprState* state = pg::call(ExecInitExpr, output, nullptr);
    RunContext::attempt(
        [&] { parameter.value = pg::call(ExecEvalExpr, state, context, &parameter.isnull); });
    const RawFormat format = RawFormat::of(pg::type_of(output));
    const pg::MemoryScope scope(around_.lasting_memory);
    if (!parameter.isnull)
      parameter.value = pg::call(datumCopy, parameter.value, format.by_value, format.length);
  }
  rows.clear();
}

}  // namespace offload
