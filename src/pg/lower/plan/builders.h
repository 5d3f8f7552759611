// Steps and relations while a plan is lowered.
//
// A relation has no columns until a later step asks for one, which then asks the steps that fill
// the relation, and so on down to a table. So only what is used is read or stored.
#pragma once

#include "pg/import/estimates.h"
#include "pg/lower/plan/lowered_plan.h"

namespace offload {

class StepBuilder;
class WindowBuilder;

struct LoweringContext {
  LoweredPlan& plan;
  Estimator& estimator;
  const StatementFacts& facts;
  ParamListInfo parameters;
  const std::function<void(const Aggref*)>& check_float_sum;
};

// A value in one step.
struct StepValue {
  Expr* expression;
  NodeId node;
};

class RowsBuilder {
 public:
  // With several fillers, `all` is the union of which they are the inputs.
  RowsBuilder(LoweringContext& context, RelationId id, std::vector<StepBuilder*> fillers,
              const Operator* all = nullptr);

  [[nodiscard]] RelationId id() const { return id_; }
  [[nodiscard]] const std::vector<StepBuilder*>& fillers() const { return fillers_; }
  // A value that is `pushed` is computed for rows that may never be used.
  const Field& field(Expr* expression, bool is_pushed = false);
  // Returns the value in each filler, all in one form.
  std::vector<StepValue> values(Expr* expression, bool is_pushed = false);
  // Takes the parts as each filler has them, and returns the position of their word.
  uint32_t add_key(const std::vector<std::vector<KeyPart>>& parts);
  // The functions below are for a window's relation, whose one filler copies the rows of `source`.
  // No other value shares the words that they add, which the window reads or changes.
  void copy_rows_of(RowsBuilder& source) { source_ = &source; }
  // The copy keeps the markers of values that only the host has, but for texts.
  const Field& add_copied_field(Expr* expression);
  uint32_t add_own_word(NodeId word);
  const Field& add_own_field(Expr* like, NodeId value);
  void finish();

 private:
  const Field& store(Expr* expression, const std::vector<StepValue>& found, bool may_share);
  uint32_t add_word(const std::vector<NodeId>& cells, bool may_share);

  LoweringContext& context_;
  RelationId id_;
  std::vector<StepBuilder*> fillers_;
  const Operator* all_;
  std::vector<const Field*> fields_;
  WordSet own_words_;
  RowsBuilder* source_ = nullptr;
};

class GroupsBuilder {
 public:
  GroupsBuilder(LoweringContext& context, const Operator& op, StepBuilder& filler, RelationId id);

  [[nodiscard]] LoweredGroups& lowered() const { return groups_; }
  // The column is one of the operator's own, or of its input's.
  std::pair<NodeId, StepInput> column(Var* variable, Graph& graph);
  // The expression has one value in each group, so as one more key it splits none.
  std::pair<NodeId, StepInput> dependent_key(Expr* expression, Graph& graph);
  void finish();

 private:
  void add_key(const GroupKey& key);
  void add_aggregate(const Aggref* aggregate);
  std::optional<NodeId> sort_key_for(Expr* text, const Aggref* aggregate);
  std::pair<NodeId, StepInput> key_column(size_t key, Graph& graph);
  std::pair<NodeId, StepInput> row_id_column(Var* variable, Graph& graph);

  LoweringContext& context_;
  const Operator& op_;
  StepBuilder& filler_;
  GroupWords words_;
  LoweredGroups& groups_;
  std::vector<Expr*> key_expressions_;
  std::vector<NodeId> key_nodes_;
};

class StepBuilder {
 public:
  // `op` has the columns of the source. That is `op` itself if it is a scan or an upload.
  StepBuilder(LoweringContext& context, const Operator& op, RowsBuilder* rows = nullptr,
              GroupsBuilder* groups = nullptr);

  // The source's rows have that window's results.
  void read_window(WindowBuilder& window) { window_ = &window; }
  void add_filter(Expr* condition);
  void add_join(const Operator& join, RowsBuilder& build);
  // Adds the column names of a union whose one input has this step's rows.
  void add_names(const Operator& all) { renamings_.push_back(&all); }

  // Returns the expression in the step's own terms, ready to be lowered for the sink.
  Expr* prepare(Expr* expression);
  // A column of a type that the device lacks is carried as it is stored.
  StepValue value_of(Expr* expression, bool is_pushed = false);
  StepValue computed_value_of(Expr* expression);
  // Has the steps that fill the source compute the expression, where the host can settle their
  // doubts.
  NodeId stored_value_of(Expr* expression);

  Lowering& lowering() { return lowering_; }
  Pipeline& pipeline() { return lowering_.scan().pipeline; }
  LoweredStep& lowered() { return step_; }
  [[nodiscard]] RelationId source() const { return program_step_.source.value(); }
  // Returns whether the step only passes its source on.
  [[nodiscard]] bool is_idle() const;
  // Moves the step into the plan, at that position.
  void finish(size_t position, std::optional<RelationId> target);

 private:
  struct Side {
    const Operator* op;
    RowsBuilder* rows;
    uint32_t join;
    int join_id = 0;
    bool is_nullable = false;
    bool is_visible = true;
  };

  void add_scan_conditions(const ScanOperator& scan);
  void allow_host_columns(bool may_be_guarded);
  const Side* side_of(const Var* column) const;
  Expr* localize(Expr* expression);
  Expr* localize_column(Var* column);
  Expr* push_down(Expr* expression);
  Expr* push_into_groups(Expr* expression);
  Expr* input_for(const Side& side, const Field& field);
  Expr* add_input(const Expr* like, NodeId node, StepInput input);
  // Returns the equality that equal key words imply, if there is one.
  const OpExpr* add_key(const Operator& op, std::vector<Equality> equalities, RowsBuilder& build);

  LoweringContext& context_;
  Lowering lowering_;
  LoweredStep step_;
  Step program_step_;
  GroupsBuilder* groups_;
  WindowBuilder* window_ = nullptr;
  std::vector<Side> sides_;  // the source, and then the joins
  std::vector<const Operator*> renamings_;
  std::map<std::pair<uint32_t, const Field*>, Expr*> field_inputs_;
  std::map<std::pair<int, int>, Expr*> column_inputs_;
  bool hides_rows_;
};

}  // namespace offload
