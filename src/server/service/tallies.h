#pragma once

#include "protocol/supervision.h"

namespace offload {

// One device's row of offload.stats.
class Tallies {
 public:
  explicit Tallies(Ledger::DeviceTallies& row) : row_(&row) {}

  void add(Tally tally, uint64_t amount = 1) const {
    row_->counts.at(static_cast<size_t>(tally)) += amount;
  }
  [[nodiscard]] Ledger::DeviceTallies& row() const { return *row_; }

 private:
  Ledger::DeviceTallies* row_;
};

}  // namespace offload
