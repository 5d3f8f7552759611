// A window's relation while a plan is lowered: the words that its rows are sorted by, those that
// get its results, and the words of a group for its aggregates.
#pragma once

#include "pg/lower/plan/builders.h"

namespace offload {

class WindowBuilder {
 public:
  // `rows` has `filler` as its one filler, which reads the stored input. Throws Declined.
  WindowBuilder(LoweringContext& context, const Operator& op, StepBuilder& filler,
                RowsBuilder& rows);

  std::pair<NodeId, StepInput> column(const Var* variable, Graph& graph);
  // Call this before RowsBuilder::finish(), since it adds words to the rows.
  void add_group_words();
  void finish();

 private:
  void add_partition_key(const GroupKey& key);
  void add_order_key(const SortKey& key, bool has_range);
  void add_text_key(Expr* key, bool is_descending, bool nulls_first);
  void add_sort_word(kernel::sort_word word);
  void add_frame();
  void add_pick(const WindowFunction& function, Expr* column);
  void add_aggregate(const Aggref* aggregate);

  LoweringContext& context_;
  const WindowOperator& window_;
  StepBuilder& filler_;
  RowsBuilder& rows_;
  GroupSink sink_;
  GroupWords words_;
  WindowPlan plan_{};
  LoweredGroups& aggregates_;
  // Each function has a field, or else a position among the aggregates.
  std::vector<std::pair<const Field*, size_t>> results_;
};

}  // namespace offload
