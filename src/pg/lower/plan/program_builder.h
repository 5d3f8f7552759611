// Cuts a tree of operators into steps. A step goes on through joins, and ends where its rows are
// grouped, stored or returned.
#pragma once

#include "pg/lower/plan/window_builder.h"

namespace offload {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(LoweringContext& context) : context_(context), plan_(context.plan) {}

  LoweredResult& add_result(const Operator& op, const std::vector<Expr*>& outputs,
                            const std::vector<SortKey>& order);
  // The device leaves out the rows that cannot be among the first in that order.
  void add_top_result(const Operator& op, const std::vector<Expr*>& outputs,
                      const std::vector<SortKey>& order);
  // The device sorts the rows by `ranked`, which stands for `order`.
  void add_sorted_result(const Operator& op, const std::vector<Expr*>& outputs,
                         const std::vector<SortKey>& order, const std::vector<SortKey>& ranked);
  void finish();

 private:
  // A step that has no sink yet.
  struct OpenStep {
    StepBuilder* builder;
    size_t node = 0;
    std::vector<size_t> counted_nodes;  // the nodes whose rows the step counts
    const ::Plan* origin = nullptr;
  };
  struct ClosedStep {
    StepBuilder* builder;
    std::optional<RelationId> target;
    const ::Plan* origin;
  };
  struct Stored {
    RowsBuilder* rows;
    std::vector<size_t> nodes;  // the nodes that have filled the relation
  };

  // Unless the result has few rows, the host reads the rows of an idle step from where they are.
  LoweredResult& close_into_result(const OpenStep& step, const Operator& op,
                                   const std::vector<Expr*>& outputs,
                                   const std::vector<SortKey>& order, bool has_few_rows);
  OpenStep open(const Operator& op);
  OpenStep open_unfiltered(const Operator& op);
  OpenStep open_groups(const Operator& op);
  OpenStep open_window(const Operator& op);
  Stored store_host_results(const Operator& op);
  OpenStep open_join(const Operator& op);
  OpenStep read(const Operator& op, const Stored& stored);
  Stored store(const Operator& op);
  Stored store_inputs(const Operator& op);
  Stored close_into_rows(const std::vector<OpenStep>& steps, const Operator& op,
                         const Operator* all = nullptr);
  void close(const OpenStep& step, std::optional<RelationId> target);
  RelationId add_relation(const Operator& op);
  void add_node(OpenStep& step, const Operator* op, std::vector<size_t> children);

  LoweringContext& context_;
  LoweredPlan& plan_;
  std::deque<StepBuilder> builders_;
  std::deque<RowsBuilder> rows_;
  std::deque<GroupsBuilder> groups_;
  std::deque<WindowBuilder> windows_;
  std::vector<ClosedStep> closed_;
  std::map<const Operator*, RowsBuilder*> materialized_;
};

}  // namespace offload
