#pragma once

#include "pg/nodes/plan/plan_choice.h"
#include "pg/nodes/plan/result_store.h"

namespace offload {

// A running node that stands for a subtree. At its first row it runs the whole program, or else
// starts the stock subtree, which it then keeps to.
class OffloadedPlan {
 public:
  OffloadedPlan(CustomScanState* node, int flags);

  // Lowers the subtree and chooses where it runs, unless that is done.
  void prepare();
  [[nodiscard]] bool has_started() const { return has_result_ || stock_ != nullptr; }
  void start();
  // This function is on PostgreSQL's side of the border.
  TupleTableSlot* next_row();
  void rescan();
  void end();

  // The accessors below are for EXPLAIN. The plan is null if the subtree could not be lowered.
  [[nodiscard]] const LoweredPlan* plan() const { return plan_.get(); }
  [[nodiscard]] const PlanSpec& spec() const { return spec_; }
  [[nodiscard]] const PlanChoice& choice() const { return choice_; }
  [[nodiscard]] const std::optional<std::string>& fallback() const { return fallback_; }
  [[nodiscard]] const std::vector<StepCounters>& counters() const { return counters_; }
  [[nodiscard]] uint64_t runs() const { return runs_; }
  [[nodiscard]] uint64_t build_ns() const { return build_ns_; }
  PlanState* state_of_upload(::Plan* plan);
  void start_stock();

 private:
  struct Upload {
    PlanState* state;
    bool has_run = false;
  };

  void lower();
  void check_privileges() const;
  RowLimit evaluate_limit();
  void run_on_device();
  void run_program(RowLimit limit, size_t& running_step);
  void fall_back(Outcome outcome, std::string reason);

  CustomScanState* node_;
  ::Plan* subtree_;
  int flags_;
  PlanSpec spec_;
  DeviceAttempt* attempt_;
  bool is_prepared_ = false;
  std::unique_ptr<LoweredPlan> plan_;
  PlanChoice choice_;
  std::optional<std::string> fallback_;  // why the stock subtree runs
  PlanState* stock_ = nullptr;
  std::map<const ::Plan*, Upload> uploads_;

  std::optional<ResultStore> results_;
  ExprState* filter_ = nullptr;
  ProjectionInfo* outputs_ = nullptr;
  MemoryContext values_memory_ = nullptr;
  bool has_result_ = false;

  std::vector<StepCounters> counters_;
  uint64_t runs_ = 0;
  uint64_t build_ns_ = 0;
};

}  // namespace offload
