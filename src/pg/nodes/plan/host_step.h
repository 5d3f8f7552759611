#pragma once

#include "pg/nodes/plan/run_context.h"

namespace offload {

// Does for single rows what a step's kernel does, with PostgreSQL's own evaluator. These are the
// rows that the kernel was unsure of, or all if the step has none. Whatever would be an error
// throws Fallback, since stock might never reach the row.
class HostStep {
 public:
  // Takes the values of the sink's fields, if they go to the backend and not to a relation.
  using ResultSink = std::function<void(std::span<const NullableDatum>)>;

  HostStep(RunContext& run, size_t position, StepCounters& counters, ResultSink results);
  HostStep(const HostStep&) = delete;
  HostStep& operator=(const HostStep&) = delete;
  ~HostStep() { MemoryContextDelete(memory_); }

  // The rows are in the source's layout, or are the ids of a table's rows. The function stops early
  // once it has made PostgreSQL run a subquery, since the step is then to start again.
  void take(const Rows& rows);
  void take_uploaded(TupleTableSlot* row);
  // The row is one of a HostOperator's.
  void take_made(std::span<const NullableDatum> columns);
  // Sends what the step still holds for the target.
  void flush();
  [[nodiscard]] bool has_run_subquery() const { return has_run_subquery_; }

 private:
  struct Compiled {
    ExprState* state;
    bool is_reviewed;
    std::vector<const ParamExecData*> parameters;
  };
  // The candidates for one key of one join.
  struct Candidates {
    const Rows* rows = nullptr;  // null until the server has been asked
    size_t begin = 0;
    size_t end = 0;
  };

  void take_batch(const Rows& rows, size_t begin, size_t end);
  void load_source(const Rows& rows, size_t index);
  void load_inputs(uint32_t join, const HostRow* row);
  void go_on_from(size_t join);
  void go_on_after(size_t join);
  int64_t key_word_of(const std::vector<KeyPart>& parts);
  bool ask_for_candidates();
  void add_to_sink();
  void add_to_groups();
  NullableDatum evaluate(Expr* expression);
  bool passes(const std::vector<Expr*>& conditions);

  RunContext& run_;
  const LoweredStep& step_;
  const Step& program_step_;
  StepCounters& counters_;
  ResultSink results_;
  MemoryContext memory_;
  // The first context is for the source's row, and the others for each join's present match.
  std::vector<MemoryContext> row_memories_;
  TupleTableSlot* inputs_;
  std::unordered_map<const Expr*, Compiled> compiled_;

  // A pass that only finds out which keys are needed adds nothing to the sink.
  bool is_rehearsal_ = false;
  std::vector<std::map<int64_t, Candidates>> candidates_;
  std::deque<Rows> candidate_rows_;
  size_t candidate_bytes_ = 0;
  uint64_t mismatches_ = 0;
  Rows outgoing_;
  bool has_run_subquery_ = false;
};

// Sends the host's groups to the relation that the running step fills.
void send_groups(RunContext& run, const LoweredGroups& groups);

}  // namespace offload
