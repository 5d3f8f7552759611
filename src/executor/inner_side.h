// The inner side of one of an OffloadJoin's joins, and its table on the device.
//
// An inner plan that is made of our own nodes fills the table from its kernels. What rows it still
// returns are uploaded, as are all those of any other plan, which stands under a Materialize.
// In a parallel plan, the processes divide the first kind among them, and have one table.
#pragma once

#include "client/connection.h"
#include "executor/consumer.h"
#include "executor/scan_plan.h"
#include "executor/shared_fill.h"
#include "lowering/joined_table.h"

namespace offload {

class Scan;

class InnerSide final : Consumer {
 public:
  InnerSide(HashJoinState* join, uint32_t number);

  [[nodiscard]] HashJoinState* join() const { return join_; }
  [[nodiscard]] PlanState* input() const { return outerPlanState(innerPlanState(join_)); }
  JoinedTable& table() { return table_; }

  // Fills the table unless that is done, and returns whether it can be probed. It lasts as long as
  // the connection's other tables. May throw DeviceError.
  bool make_ready(Connection& connection, const ScanPlan& plan);
  [[nodiscard]] const JoinTableState& state() const { return state_; }
  // Why PostgreSQL has to do the join, or null.
  [[nodiscard]] const char* obstacle() const { return obstacle_; }
  void forget_table() { filled_words_ = 0; }
  void share(SharedFill* shared) { shared_ = shared; }

 private:
  [[nodiscard]] Kind kind() const override { return Kind::JoinTable; }
  void lower(Lowering& lowering, const Route& route) override;
  void describe(OpenScan& request) const override { request.builds = id_; }
  void lose_jobs() override { obstacle_ = kTooLarge; }

  Scan* attach();
  void detach();
  void create_table(Connection& connection, const ScanPlan& plan, bool is_shared);
  void rewind();
  // Empty if this process cannot take part after all.
  std::optional<bool> fill_with_others(Connection& connection, const ScanPlan& plan);
  bool fill_alone(Connection& connection, const ScanPlan& plan);
  bool fill(Connection& connection, const ScanPlan& plan);

  static constexpr const char* kTooLarge = "the device could not hold the inner side";

  HashJoinState* join_;
  JoinedTable table_;
  bool fills_from_kernels_;
  SharedFill* shared_ = nullptr;
  JoinTableId id_ = 0;
  JoinTableState state_;
  uint32_t filled_words_ = 0;  // of each row; a later lowering may ask for more
  const char* obstacle_ = nullptr;
};

}  // namespace offload
