// One execution of a statement under `auto`: it chooses between the two plans, times the one that
// runs, and adds to the shape's history when it is destroyed.
#pragma once

#include "pg/choice/carrier.h"
#include "pg/choice/cluster_history.h"
#include "pg/nodes/device_attempt.h"

namespace offload {

class Execution {
 public:
  Execution(PlannedStmt* stock, const Carrier& carrier, ParamListInfo parameters);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // Returns the statement that is to run.
  PlannedStmt* statement() { return attempt_ ? &attempt_->statement : stock_; }
  [[nodiscard]] PlannedStmt* stock() const { return stock_; }
  // Returns whether a device is to do the work, and why or why not.
  [[nodiscard]] bool is_offloaded() const { return attempt_.has_value(); }
  [[nodiscard]] const std::string& reason() const { return verdict_.reason; }
  ExecutorClock& clock() { return clock_; }

  // An execution for which begin() is not called leaves no trace.
  void begin(bool is_instrumented);
  // An execution for which end() is not called has failed.
  void end();

 private:
  void review();
  std::vector<Forecast> forecast_statement(const std::vector<DeviceInfo>& devices) const;
  void attempt_on(const std::string& device);
  [[nodiscard]] bool visits_few_pages(Demand demand, const std::string& device,
                                      const std::vector<DeviceInfo>& devices) const;
  [[nodiscard]] QueryRun describe_run() const;

  ExecutorClock clock_;
  PlannedStmt* stock_;
  Carrier carrier_;
  ShapeKey key_;
  KnownShape known_;
  QueryRun run_;
  Verdict verdict_;
  // The review has been applied to `known_`, and is applied again to the history as it is at the
  // end.
  std::function<std::optional<std::string>(QueryHistory&)> review_;
  std::optional<std::string> device_to_fill_;
  std::optional<DeviceAttempt> attempt_;
  double choosing_ns_ = 0;
  double search_ns_ = 0;  // the search's time, which counts for the first execution of a plan
  bool has_begun_ = false;
};

void install_executor_hooks();

}  // namespace offload
