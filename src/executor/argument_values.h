#pragma once

#include <vector>

#include "lowering/lowering.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

// Computes a scan's arguments. One that fails is unsure, so that only a row that reaches it raises
// the error. So is one that needs a subquery which has not run: the first such row runs it.
class ArgumentValues {
 public:
  ArgumentValues(const std::vector<ArgumentSource>& sources, ExprContext* context);

  void compute();

  // Whether a subquery that compute() found waiting has run since.
  [[nodiscard]] bool is_outdated() const;

  [[nodiscard]] const ArgumentBlock& block() const { return block_; }

 private:
  void compute_one(size_t index, ArgumentWriter& out);
  bool waits_for_subquery(Expr* expression);

  const std::vector<ArgumentSource>& sources_;
  ExprContext* context_;
  std::vector<ExprState*> states_;
  std::vector<const ParamExecData*> awaited_;
  ArgumentBlock block_{0};
};

}  // namespace offload
