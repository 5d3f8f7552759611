#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pg/lower/lowering.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

inline bool is_constant(const ArgumentSource& source) {
  return source.expression == nullptr || IsA(source.expression, Const);
}

// Returns, for each argument, whether a kernel may take it to be neither null nor unsure. A
// parameter's state is left to run time, so that one kernel serves for all its values.
std::vector<bool> settled_arguments(const std::vector<ArgumentSource>& sources,
                                    const ArgumentBlock& block);

// Returns the expression's parameters that stand for a subquery which has not run.
std::vector<const ParamExecData*> waiting_subqueries(Expr* expression, const ExprContext* context);

// Computes a scan's arguments. One that fails is unsure, so that only a row that reaches it raises
// the error. So is one that needs a subquery which has not run: the first such row runs it.
class ArgumentValues {
 public:
  ArgumentValues(const std::vector<ArgumentSource>& sources, ExprContext* context);

  void compute();
  [[nodiscard]] bool awaits_subquery() const { return !awaited_.empty(); }
  // Returns whether a subquery that compute() found waiting has run since.
  [[nodiscard]] bool is_outdated() const;
  // Returns whether the time zone, or a stable function's value, is no longer what compute() found.
  bool surroundings_have_changed();

  [[nodiscard]] const ArgumentBlock& block() const { return block_; }

 private:
  void compute_one(size_t index, ArgumentWriter& out);
  // Returns nothing if the argument fails, or if a long parameter would make it slow.
  std::optional<NullableDatum> evaluate(size_t index);
  std::string current_image(size_t index);

  const std::vector<ArgumentSource>& sources_;
  ExprContext* context_;
  MemoryContext memory_ = CurrentMemoryContext;  // the context must outlive this object
  std::vector<ExprState*> states_;
  std::vector<const ParamExecData*> awaited_;
  // An image of the value of each source that may follow a setting. It is empty if the source
  // failed or waits for a subquery.
  std::map<size_t, std::string> stable_images_;
  std::string time_zone_;
  ArgumentBlock block_{0};
};

}  // namespace offload
