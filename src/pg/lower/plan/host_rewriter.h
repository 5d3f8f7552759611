// Gives PostgreSQL what a device lacks, once for each distinct value, so that the plan stays whole:
// functions, and the equality and the order of other types.
#pragma once

#include "pg/import/estimates.h"

namespace offload {

// The kinds of call that an earlier attempt at lowering the plan has failed on.
class Culprits {
 public:
  // Returns false if the call is known already, or if the host may not compute it for rows of its
  // choice.
  bool add(Expr* expression);
  [[nodiscard]] bool empty() const { return outlines_.empty(); }
  [[nodiscard]] bool contains(Expr* expression) const;

 private:
  std::vector<Expr*> outlines_;
};

// The rewriter takes operators whose joins have their final order, and may throw Declined.
class HostRewriter {
 public:
  HostRewriter(OperatorPool& pool, Estimator& estimator, const Culprits& culprits)
      : pool_(pool), estimator_(estimator), culprits_(culprits) {}

  const Operator* rewrite(const Operator* op);
  // Joins PostgreSQL's ranks to `op` for the keys that need them and have few values.
  std::vector<SortKey> with_ranks(std::vector<SortKey> keys, const Operator*& op);

 private:
  const Operator* rewrite_once(const Operator& original);
  [[nodiscard]] bool has_culprit(const Expr* expression) const;
  // The next three functions join what they need to `op`.
  Expr* without_culprits(Expr* expression, const Operator*& op);
  void make_groupable(GroupKey& key, const Operator*& op);
  void make_sortable(SortKey& key, const Operator*& op);
  void add_inputs(Expr* expression, std::vector<Expr*>& inputs) const;
  void rewrite_join(Operator& op);

  OperatorPool& pool_;
  Estimator& estimator_;
  const Culprits& culprits_;
  const ::Plan* origin_ = nullptr;
  std::unordered_map<const Operator*, const Operator*> done_;
};

}  // namespace offload
