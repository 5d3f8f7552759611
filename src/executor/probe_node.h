// The node between an OffloadJoin's hash joins and its outer side. EXPLAIN does not show it.
//
// The OffloadJoin reads the outer side through it. Rows that the kernel has joined end there, and
// the others go on to the hash joins, which run whenever there are some.
#pragma once

#include "executor/consumer.h"
#include "executor/upper_node.h"

extern "C" {
#include <utils/tuplestore.h>
}

namespace offload {

inline constexpr const char* kProbeNodeName = "OffloadProbe";
extern const CustomScanMethods kProbePlanMethods;

class ProbeNode final : public UpperNode {
 public:
  ProbeNode(CustomScanState* state, int flags);

  // The next row that the kernel has joined, or null if the hash joins should run.
  TupleTableSlot* next_joined_row();
  void note_row(const RowNote& row) { latest_ = row; }
  [[nodiscard]] uint64_t position() const { return latest_.position; }

  // For the hash joins: null if there are no more rows for now.
  TupleTableSlot* next_row() override;
  // Once they have ended. It is not if they ended early, as they do when no row can match.
  [[nodiscard]] bool has_more() const { return joined_ != nullptr; }

  // The hash joins are rescanned between their runs, which must not disturb the outer side.
  void rescan() override {}
  void restart(Bitmapset* changed_parameters);
  void end() override;

 private:
  RowNote latest_;
  TupleTableSlot* joined_ = nullptr;  // at which the hash joins' run ended
  bool is_exhausted_ = false;
  int runs_ = 0;
  Tuplestorestate* put_off_;
  TupleTableSlot* put_off_row_;
};

}  // namespace offload
