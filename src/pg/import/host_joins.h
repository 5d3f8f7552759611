// Has PostgreSQL work on each distinct value of some expressions, and joins its results back.
#pragma once

#include "pg/import/operators.h"

namespace offload {

// Returns the value's bytes, as a text or a bigint that a device can compare.
// Throws Declined for a type of fixed size that is passed by reference.
Expr* stored_bytes(Expr* value);

class HostJoiner {
 public:
  // Each call replaces `op` by a join that has the columns which it returns. All may throw
  // Declined.
  HostJoiner(OperatorPool& pool, const Operator*& op, const ::Plan* origin)
      : pool_(pool), op_(op), origin_(origin) {}

  // `inputs` are the parts of the expression that have all its columns.
  Expr* compute(Expr* expression, const std::vector<Expr*>& inputs);
  // Returns the key's dense rank, and one value for all that are equal.
  std::pair<Expr*, Expr*> rank(const SortKey& key);
  // Returns an element, and its position.
  std::pair<Expr*, Expr*> unnest(Expr* array, const Expr* like_element);

 private:
  // `describe` is given the task with its keys, which are columns of the distinct inputs.
  // Under the equality `peers`, inputs have one result however they are written.
  int join(const std::vector<Expr*>& inputs, HostOperator::Task task,
           const std::function<void(HostOperator&)>& describe, Oid peers = InvalidOid);

  OperatorPool& pool_;
  const Operator*& op_;
  const ::Plan* origin_;
};

}  // namespace offload
