#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "pg/nodes/argument_values.h"
#include "pg/nodes/match_cursor.h"
#include "pg/nodes/projection.h"

namespace offload {

// What the processes of a parallel scan have in shared memory.
struct SharedScan {
  BlockNumber blocks = 0;
  std::array<std::atomic<Turn>, kMaxScanDevices> turns{};
  struct Device {
    FixedText<8> id;
    bool is_gpu;
    uint32_t compute_units;
  };
  std::array<Device, kMaxScanDevices> devices{};
  size_t device_count = 0;
  ScanCounters of_workers;
  size_t owner_count = 0;  // the number of bytes that follow this struct; see assign_segments

  std::span<uint8_t> owners() { return {reinterpret_cast<uint8_t*>(this + 1), owner_count}; }
};

// A running OffloadScan: takes the device's matches, and has PostgreSQL decide the rest.
class Scan {
 public:
  explicit Scan(CustomScanState* node);

  // Returns null at the end.
  TupleTableSlot* next_row();
  // Returns the next row, projected, if it needs nothing more from the device or the heap. This
  // function is on PostgreSQL's side of the border: crossing it for each row would be slower than a
  // sequential scan.
  TupleTableSlot* result_at_hand();
  // Evaluates every condition on the host, for a row that was updated concurrently.
  bool passes_all_conditions(TupleTableSlot* slot);
  // Lets go of the device. The next row is the first again.
  void rewind();

  // Has PostgreSQL evaluate every condition in a sequential scan's order. Call it before any row.
  void leave_to_host() { is_declined_ = is_left_to_host_ = true; }
  [[nodiscard]] bool is_left_to_host() const { return is_left_to_host_; }
  void end();
  // A worker learns from the shared state which devices the leader has chosen.
  void share(SharedScan* shared);
  [[nodiscard]] const DeviceAttempt* attempt() const { return attempt_; }

  [[nodiscard]] const ScanPlan& plan() const { return plan_; }
  const LoweredScan& lowered();
  ScanCounters& counters() { return counters_; }

 private:
  // Gets ready to run, with the arguments' present values.
  const ScanContext& prepare();
  MatchCursor& cursor();
  void follow_settings();
  // The next four functions raise PostgreSQL's errors.
  bool take_row_at_hand();
  bool take(const Match& match);
  bool accept(const Match& match, TupleTableSlot* slot);
  const PlannedCondition* first_failing(TupleTableSlot* slot, bool host_only);

  CustomScanState* node_;
  ScanPlan plan_;
  DeviceAttempt* attempt_;
  std::vector<ExprState*> conditions_;
  bool needs_tuples_;
  Projection projection_;
  SharedScan* shared_ = nullptr;
  bool is_declined_ = false;
  bool is_left_to_host_ = false;
  uint64_t run_ = 0;  // the run in which the arguments were last found to hold
  int changes_followed_ = 0;

  ScanCounters counters_;

  // The members below are made on first use, since a partition may be pruned and EXPLAIN runs
  // nothing.
  std::optional<LoweredScan> lowered_;

  std::optional<ArgumentValues> arguments_;
  std::optional<ScanContext> context_;
  std::optional<MatchCursor> cursor_;
};

}  // namespace offload
