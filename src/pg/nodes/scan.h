#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "pg/nodes/argument_values.h"
#include "pg/nodes/match_cursor.h"
#include "pg/nodes/projection.h"

namespace offload {

// In shared memory, for the processes of a parallel scan.
struct SharedScan {
  BlockNumber blocks = 0;
  std::array<std::atomic<Turn>, kMaxScanDevices> turns{};
  ScanCounters of_workers;
  size_t owner_count = 0;  // of the bytes that follow; see assign_segments

  std::span<uint8_t> owners() { return {reinterpret_cast<uint8_t*>(this + 1), owner_count}; }
};

// The consumers come in the order in which a row reaches them. Throws Declined.
LoweredScan lower_scan(Index table, const ScanPlan& plan,
                       const std::vector<Attachment>& attachments, ParamListInfo parameters);

// A running OffloadScan: takes the device's matches, and has PostgreSQL decide the rest.
class Scan {
 public:
  explicit Scan(CustomScanState* node);

  // Null at the end.
  TupleTableSlot* next_row();
  // The next row, projected, if it needs nothing more from the device or the heap. This is code of
  // PostgreSQL's side of the border: crossing it for each row would be slower than a sequential
  // scan.
  TupleTableSlot* result_at_hand();
  // Evaluates every condition on the host, for a row that was updated concurrently.
  bool passes_all_conditions(TupleTableSlot* slot);
  // Lets go of the device. The next row is the first again.
  void rewind();

  void share(SharedScan* shared) { shared_ = shared; }
  // A join's inner side takes only its share while all fill one table. Must come before the first
  // row.
  void take_only_share(bool only) { takes_only_share_ = only; }

  // These two must come before the first row.
  void attach(Attachment attachment);
  void detach(const Consumer* consumer);
  [[nodiscard]] bool feeds(Consumer::Kind kind) const;
  [[nodiscard]] bool has_consumers() const { return !attachments_.empty(); }

  // Gets ready to run, with the arguments' present values.
  const ScanContext& prepare();
  // These two hold until it rewinds.
  void note_is_sole_source() { is_sole_source_ = true; }
  void note_is_swept() { is_swept_ = true; }

  // Whether its first rows would come from the device. It does not wait under `auto`.
  bool starts_on_device();

  [[nodiscard]] const ScanPlan& plan() const { return plan_; }
  const LoweredScan& lowered();
  ScanCounters& counters() { return counters_; }

 private:
  void forget_lowering();
  MatchCursor& cursor();
  void reach_subqueries();
  void follow_settings();
  // These four raise PostgreSQL's errors.
  bool take_row_at_hand();
  bool take(const Match& match);
  bool accept(const Match& match, TupleTableSlot* slot);
  const PlannedCondition* first_failing(TupleTableSlot* slot, bool host_only);

  CustomScanState* node_;
  ScanPlan plan_;
  std::vector<ExprState*> conditions_;
  bool needs_tuples_;
  Projection projection_;
  SharedScan* shared_ = nullptr;
  bool takes_only_share_ = true;
  std::vector<Attachment> attachments_;
  std::vector<Consumer*> joins_;  // among the consumers
  bool is_prepared_ = false;
  bool is_sole_source_ = false;
  bool is_swept_ = false;
  bool is_declined_ = false;
  uint64_t run_ = 0;  // in which the arguments were last found to hold
  int changes_followed_ = 0;

  ScanCounters counters_;

  // Made on first use, since a partition may be pruned and EXPLAIN runs nothing.
  std::optional<LoweredScan> lowered_;

  std::optional<ArgumentValues> arguments_;
  std::optional<ScanContext> context_;
  std::optional<MatchCursor> cursor_;
};

}  // namespace offload
