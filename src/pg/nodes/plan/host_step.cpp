#include "pg/nodes/plan/host_step.h"

#include "pg/compat/memory.h"
#include "pg/lower/expression_review.h"
#include "pg/lower/plan/host_values.h"
#include "pg/nodes/argument_values.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

// The candidates of this many rows are held at a time.
constexpr size_t kBatchRows = 2048;
constexpr size_t kOutgoingBytes = size_t{1} << 20;
// A step may hold this many bytes of candidates beyond a hash table's memory.
constexpr size_t kSpareCandidateBytes = size_t{16} << 20;

// Keys that have no word are all candidates for each other, which would take quadratic time.
constexpr uint64_t kFewMismatches = 1 << 19;
constexpr uint64_t kMismatchesPerRow = 32;

size_t size_of(const Rows& rows) { return std::span(rows.words).size_bytes() + rows.heap.size(); }

}  // namespace

HostStep::HostStep(RunContext& run, size_t position, StepCounters& counters, ResultSink results)
    : run_(run),
      step_(run.plan.steps[position]),
      program_step_(run.plan.program.steps[position]),
      counters_(counters),
      results_(std::move(results)),
      memory_(pg::make_scratch_context()),
      candidates_(step_.joins.size()) {
  const pg::MemoryScope scope(memory_);
  for (size_t level = 0; level <= step_.joins.size(); ++level)
    row_memories_.push_back(pg::make_scratch_context());
  List* variables = NIL;
  for (const StepInput& input : step_.inputs)
    variables = pg::call(lappend, variables, input.variable);
  inputs_ = pg::call([&] {
    return ExecStoreAllNullTuple(
        MakeSingleTupleTableSlot(ExecTypeFromExprList(variables), &TTSOpsVirtual));
  });
}

void HostStep::take(const Rows& rows) {
  const size_t count = rows.words.size() / std::max(1U, program_step_.pipeline.source.words);
  for (size_t begin = 0; begin < count && !has_run_subquery_; begin += kBatchRows)
    take_batch(rows, begin, std::min(count, begin + kBatchRows));
}

void HostStep::take_batch(const Rows& rows, size_t begin, size_t end) {
  run_.connection.check_deadline();
  for (is_rehearsal_ = !step_.joins.empty();; is_rehearsal_ = ask_for_candidates()) {
    for (size_t index = begin; index < end && !has_run_subquery_; ++index) {
      pg::check_for_interrupts();
      MemoryContextReset(row_memories_.front());
      const pg::MemoryScope scope(row_memories_.front());
      load_source(rows, index);
      if (passes(step_.conditions)) go_on_from(0);
    }
    if (!is_rehearsal_ || has_run_subquery_) break;
  }
  for (auto& of_join : candidates_) of_join.clear();
  candidate_rows_.clear();
  candidate_bytes_ = 0;
}

void HostStep::take_uploaded(TupleTableSlot* row) {
  MemoryContextReset(row_memories_.front());
  const pg::MemoryScope scope(row_memories_.front());
  for (size_t index = 0; index < step_.inputs.size(); ++index) {
    inputs_->tts_values[index] =
        pg::call(slot_getattr, row, step_.inputs[index].attribute, &inputs_->tts_isnull[index]);
  }
  add_to_sink();
}

void HostStep::take_made(std::span<const NullableDatum> columns) {
  MemoryContextReset(row_memories_.front());
  const pg::MemoryScope scope(row_memories_.front());
  for (size_t index = 0; index < step_.inputs.size(); ++index) {
    inputs_->tts_values[index] = columns[step_.inputs[index].attribute - 1].value;
    inputs_->tts_isnull[index] = columns[step_.inputs[index].attribute - 1].isnull;
  }
  add_to_sink();
}

void HostStep::load_source(const Rows& rows, size_t index) {
  if (!program_step_.source) {
    run_.expressions->ecxt_scantuple = run_.fetch(*step_.leaf, rows.words[index]);
    for (size_t input = 0; input < step_.inputs.size(); ++input) {
      if (step_.inputs[input].join != kSource) continue;
      inputs_->tts_values[input] = Int64GetDatum(rows.words[index]);
      inputs_->tts_isnull[input] = false;
    }
    return;
  }
  const uint32_t words = program_step_.pipeline.source.words;
  HostRow row{std::span(rows.words).subspan(index * words, words), rows.heap, run_.escapes};
  if (step_.source_groups != nullptr)
    row.group = run_.host_groups(*step_.source_groups).of(row.words);
  load_inputs(kSource, &row);
}

// Without a row, the inputs are null.
void HostStep::load_inputs(uint32_t join, const HostRow* row) {
  RunContext::attempt([&] {
    for (size_t index = 0; index < step_.inputs.size(); ++index) {
      if (step_.inputs[index].join != join) continue;
      const NullableDatum value = row != nullptr ? step_.inputs[index].read(*row) : kNullDatum;
      inputs_->tts_values[index] = value.value;
      inputs_->tts_isnull[index] = value.isnull;
    }
  });
}

void HostStep::go_on_from(size_t number) {
  if (number == step_.joins.size()) {
    if (!is_rehearsal_) add_to_sink();
    return;
  }
  const HostJoin& join = step_.joins[number];
  const int64_t key = passes(join.gates) ? key_word_of(join.key) : kNullCell;
  if (join.pass != nullptr && !join.pass->has(key)) return;
  const Candidates candidates =
      key == kNullCell ? Candidates{&outgoing_} : candidates_[number][key];
  if (candidates.rows == nullptr) return;

  const uint32_t words = run_.plan.program.relations[join.relation].layout.words();
  const pg::MemoryScope scope(row_memories_[number + 1]);
  const auto load = [&](size_t index) {
    pg::check_for_interrupts();
    MemoryContextReset(row_memories_[number + 1]);
    const HostRow row{std::span(candidates.rows->words).subspan(index * words, words),
                      candidates.rows->heap, run_.escapes};
    load_inputs(number, &row);
  };
  std::optional<size_t> match;
  for (size_t index = candidates.begin; index < candidates.end; ++index) {
    load(index);
    if (!passes(join.clauses)) {
      if (++mismatches_ > kFewMismatches + counters_.rechecked * kMismatchesPerRow)
        throw Fallback{
            "the rows that the device is unsure of must be compared with too many others"};
      continue;
    }
    if (match && join.kind == JoinKind::Single)
      throw Fallback{"a subquery returns more than one row"};
    match = index;
    if (may_fan_out(join.kind)) go_on_after(number);
    if (!may_fan_out(join.kind) && join.kind != JoinKind::Single) break;
  }
  if (match ? may_fan_out(join.kind) || join.kind == JoinKind::Anti : !keeps_unmatched(join.kind))
    return;
  match ? load(*match) : load_inputs(number, nullptr);
  go_on_after(number);
}

void HostStep::go_on_after(size_t join) {
  if (passes(step_.joins[join].filters)) go_on_from(join + 1);
}

int64_t HostStep::key_word_of(const std::vector<KeyPart>& parts) {
  std::vector<NullableDatum> values;
  values.reserve(parts.size());
  for (const KeyPart& part : parts) values.push_back(evaluate(part.value));
  return key_word(parts, values);
}

// Returns whether a rehearsal has come across a key that it had no candidates for.
bool HostStep::ask_for_candidates() {
  bool has_asked = false;
  for (uint32_t join = 0; join < candidates_.size(); ++join) {
    LookUp request{join};
    for (const auto& [key, candidates] : candidates_[join]) {
      if (candidates.rows == nullptr) request.keys.push_back(key);
    }
    while (!request.keys.empty()) {
      auto found = run_.connection.ask<LookedUp>(request);
      if (found.ends.empty())
        throw Fallback{"a row that the device is unsure of has too many matches"};
      const Rows& rows = candidate_rows_.emplace_back(std::move(found.rows));
      candidate_bytes_ += size_of(rows);
      run_.check_memory(candidate_bytes_ - std::min(candidate_bytes_, kSpareCandidateBytes));
      for (size_t index = 0; index < found.ends.size(); ++index)
        candidates_[join][request.keys.at(index)] = {&rows, index == 0 ? 0 : found.ends[index - 1],
                                                     found.ends[index]};
      request.keys.erase(request.keys.begin(), request.keys.begin() + std::ssize(found.ends));
      has_asked = true;
    }
  }
  return has_asked;
}

void HostStep::add_to_sink() {
  if (step_.pass != nullptr && !step_.pass->has(key_word_of(step_.pass_key))) return;
  if (step_.fills_window) throw Fallback{"a window has a value that the device cannot hold"};
  ++counters_.jobs.counted[program_step_.pipeline.sink_counter()];
  ++counters_.host_rows;
  if (step_.groups != nullptr) return add_to_groups();
  std::vector<NullableDatum> values;
  values.reserve(step_.fields.size());
  for (const auto& [value, field] : step_.fields) values.push_back(evaluate(value));
  if (results_) return results_(values);

  const uint32_t words = run_.plan.program.relations[program_step_.target.value()].layout.words();
  outgoing_.words.resize(outgoing_.words.size() + words);
  const std::span row = std::span(outgoing_.words).last(words);
  // A field comes last, since its marker serves for a key in the same word too.
  for (const auto& [word, parts] : step_.keys) row[word] = key_word_of(parts);
  for (size_t index = 0; index < values.size(); ++index)
    step_.fields[index].second->write(values[index], row, outgoing_.heap, run_.escapes);
  run_.check_memory();
  if (size_of(outgoing_) >= kOutgoingBytes) flush();
}

void HostStep::add_to_groups() {
  const LoweredGroups& lowered = *step_.groups;
  HostGroups& groups = run_.host_groups(lowered);
  std::vector<NullableDatum> keys;
  keys.reserve(lowered.keys.size());
  for (const LoweredKey& key : lowered.keys) keys.push_back(evaluate(key.value));
  HostGroup& group = groups.group_for(keys);

  for (size_t index = 0; index < lowered.aggregates.size(); ++index) {
    std::vector<Datum> inputs;
    for (Expr* input : lowered.aggregates[index].inputs) {
      if (const NullableDatum value = evaluate(input); !value.isnull) inputs.push_back(value.value);
    }
    if (inputs.size() == lowered.aggregates[index].inputs.size())
      RunContext::attempt([&] { groups.add(group, index, inputs); });
  }
  for (const auto& [value, word] : lowered.row_ids) {
    if (const NullableDatum id = evaluate(value); !id.isnull)
      group.words[lowered.layout.shape.position_of(word)] = DatumGetInt64(id.value);
  }
  run_.check_memory();
}

void HostStep::flush() {
  if (!outgoing_.words.empty()) run_.connection.send(AddRows{std::exchange(outgoing_, {})});
}

bool HostStep::passes(const std::vector<Expr*>& conditions) {
  return std::ranges::all_of(conditions, [&](Expr* condition) {
    const NullableDatum result = evaluate(condition);
    return !result.isnull && DatumGetBool(result.value);
  });
}

NullableDatum HostStep::evaluate(Expr* expression) {
  if (IsA(expression, Var) && pg::as<Var>(expression)->varno == INNER_VAR) {
    const int index = pg::as<Var>(expression)->varattno - 1;
    return {inputs_->tts_values[index], inputs_->tts_isnull[index]};
  }
  ExprContext* context = run_.expressions;
  auto found = compiled_.find(expression);
  if (found == compiled_.end()) {
    const pg::MemoryScope scope(memory_);
    pg::call(fix_opfuncids, pg::as<Node>(expression));
    // The expression has no parent node, so that JIT is not started for a few rows.
    found =
        compiled_
            .emplace(expression,
                     Compiled{pg::call(ExecInitExpr, expression, nullptr),
                              review_expression(expression, {.allows_columns = true}).has_value(),
                              waiting_subqueries(expression, context)})
            .first;
  }
  const Compiled& compiled = found->second;
  // A user's function can run any code, as a subquery can, so an error in it cannot be taken back.
  // It is called only where a scan of stock's would call it too.
  const bool is_in_scan =
      !program_step_.source && !step_.is_speculative &&
      (step_.joins.empty() || std::ranges::count(step_.conditions, expression) != 0);
  if (!compiled.is_reviewed && !is_in_scan)
    throw Fallback{"a row that the device is unsure of needs a function that may be a user's"};

  context->ecxt_innertuple = inputs_;
  NullableDatum result{};
  const auto run = [&] { result.value = ExecEvalExpr(compiled.state, context, &result.isnull); };
  const auto is_waiting = [](const ParamExecData* parameter) {
    return parameter->execPlan != nullptr;
  };
  if (compiled.is_reviewed && std::ranges::none_of(compiled.parameters, is_waiting)) {
    if (!pg::call([&] { return pg::attempt(run); }))
      throw Fallback{"an expression fails for some row"};
    return result;
  }
  if (step_.is_speculative) throw Fallback{"a subquery needs another that has not run"};
  const auto waiting = std::ranges::count_if(compiled.parameters, is_waiting);
  pg::call(run);
  has_run_subquery_ =
      has_run_subquery_ || std::ranges::count_if(compiled.parameters, is_waiting) < waiting;
  return result;
}

void send_groups(RunContext& run, const LoweredGroups& groups) {
  Rows rows;
  for (const HostGroup& group : run.host_groups(groups).all()) {
    for (uint32_t word = 0; word < groups.layout.words(); ++word) {
      const bool is_in_heap = groups.layout.texts[word] && group.words[word] != kNullCell;
      rows.words.push_back(group.words[word] + (is_in_heap ? std::ssize(rows.heap) << 32 : 0));
    }
    rows.heap += group.heap;
    if (size_of(rows) >= kOutgoingBytes) run.connection.send(AddRows{std::exchange(rows, {})});
  }
  if (!rows.words.empty()) run.connection.send(AddRows{std::move(rows)});
}

}  // namespace offload
