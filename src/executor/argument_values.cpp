#include "executor/argument_values.h"

#include <algorithm>

#include "postgres/memory.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {

ArgumentValues::ArgumentValues(const std::vector<ArgumentSource>& sources, ExprContext* context)
    : sources_(sources), context_(context), states_(sources.size()) {}

void ArgumentValues::compute(bool only_constants) {
  block_ = ArgumentBlock(sources_.size());
  awaited_.clear();
  for (size_t index = 0; index < sources_.size(); ++index) {
    ArgumentWriter out(block_, index);
    try {
      if (only_constants && !is_constant(sources_[index])) {
        out.set_unsure();
      } else {
        compute_one(index, out);
      }
    } catch (const pg::Failure& failure) {
      if (!failure.is_about_values()) throw;
      out.set_unsure();
    }
    ResetExprContext(context_);
  }
}

void ArgumentValues::compute_one(size_t index, ArgumentWriter& out) {
  const ArgumentSource& source = sources_[index];
  const pg::MemoryScope scratch(context_->ecxt_per_tuple_memory);
  bool is_null = false;
  Datum value = 0;
  if (source.expression != nullptr && IsA(source.expression, Const)) {
    is_null = pg::as<Const>(source.expression)->constisnull;
    value = pg::as<Const>(source.expression)->constvalue;
  } else if (source.expression != nullptr) {
    if (waits_for_subquery(source.expression)) return out.set_unsure();
    if (states_[index] == nullptr) {
      const pg::MemoryScope query(context_->ecxt_per_query_memory);
      // No parent node, so that JIT is not started for one evaluation.
      states_[index] = pg::call(ExecInitExpr, source.expression, nullptr);
    }
    value = pg::call(ExecEvalExpr, states_[index], context_, &is_null);
  }
  if (is_null) return out.set_null();
  source.encode(value, out);
}

bool ArgumentValues::waits_for_subquery(Expr* expression) {
  const size_t before = awaited_.size();
  pg::any_node(expression, [&](Node* node) {
    if (IsA(node, Param) && pg::as<Param>(node)->paramkind == PARAM_EXEC) {
      const ParamExecData* parameter =
          &context_->ecxt_param_exec_vals[pg::as<Param>(node)->paramid];
      if (parameter->execPlan != nullptr) awaited_.push_back(parameter);
    }
    return false;
  });
  return awaited_.size() > before;
}

bool ArgumentValues::is_outdated() const {
  return std::ranges::any_of(
      awaited_, [](const ParamExecData* parameter) { return parameter->execPlan == nullptr; });
}

}  // namespace offload
