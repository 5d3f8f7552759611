// Makes imported operators fit for a device: splits ordered and DISTINCT aggregates off, and orders
// joins.
#pragma once

#include "pg/import/estimates.h"

namespace offload {

class Rewriter {
 public:
  // With `keeps_order`, no join or condition moves.
  Rewriter(OperatorPool& pool, Estimator& estimator, bool keeps_order)
      : pool_(pool), estimator_(estimator), keeps_order_(keeps_order) {}

  const Operator* rewrite(const Operator* op);

 private:
  friend class JoinBlock;

  // Returns null unless grouping each member of the union pays.
  const Operator* group_each_member(const Operator& op);
  const Operator* split_distinct(const Operator& op);
  const Operator* distinct_branch(const Operator& op, const std::vector<size_t>& aggregates);
  // Marks as done an operator that has been rewritten, or is made of rewritten ones.
  const Operator* note_done(const Operator* op) { return done_[op] = op; }

  OperatorPool& pool_;
  Estimator& estimator_;
  bool keeps_order_;
  std::unordered_map<const Operator*, const Operator*> done_;
};

// The operator's inputs have not been rewritten yet.
const Operator* reorder_joins(Rewriter& rewriter, const Operator& join);

}  // namespace offload
