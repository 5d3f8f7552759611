// Lets the processes of a parallel plan fill one join table together. It lies in shared memory.
//
// Each that enters takes segments until none is left, so the table is whole once all have left.
// None returns a row meanwhile, so the leader can wait for them without reading their queues.
#pragma once

#include "postgres/base.h"
#include "protocol/messages.h"

extern "C" {
#include <storage/condition_variable.h>
}

namespace offload {

class SharedFill {
 public:
  enum class Phase : uint8_t { Filling, Whole, Failed };

  SharedFill();

  // For the compute server. Processes whose rows have different layouts get different tables.
  [[nodiscard]] uint64_t name_for(uint64_t layout) const { return (name_ ^ layout) | 1; }

  // Empty if the others have another table. Only one who is told Filling has entered, and must
  // leave.
  std::optional<Phase> enter(JoinTableId table);
  void leave(bool has_done_share);
  // Waits for the others.
  bool becomes_whole();

 private:
  Phase phase();

  uint64_t name_;
  slock_t lock_{};
  ConditionVariable ended_{};
  JoinTableId table_ = 0;
  int inside_ = 0;
  Phase phase_ = Phase::Filling;
};

}  // namespace offload
