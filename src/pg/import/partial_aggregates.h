// Aggregates whose value over several groups follows from values of each group.
#pragma once

#include <optional>

#include "pg/import/operators.h"

namespace offload {

class PartialAggregates {
 public:
  // Returns nothing unless all the aggregates can be merged exactly.
  static std::optional<PartialAggregates> of(const std::vector<Aggref*>& wholes);

  [[nodiscard]] const std::vector<Aggref*>& parts() const { return parts_; }
  // Takes the parts' values in a finer grouping, and returns the aggregates of a coarser one.
  [[nodiscard]] std::vector<Aggref*> mergers(const std::vector<Expr*>& values) const;
  // Takes the columns of the mergers, and returns the parts' values.
  [[nodiscard]] std::vector<Expr*> merged(std::vector<Expr*> columns) const;
  [[nodiscard]] std::vector<Expr*> wholes(const std::vector<Expr*>& values) const;

 private:
  size_t add_part(const Aggref* whole, Oid function);

  std::vector<Aggref*> parts_;
  // Each whole aggregate is one part, or the quotient of two.
  std::vector<std::pair<size_t, std::optional<size_t>>> quotients_;
};

}  // namespace offload
