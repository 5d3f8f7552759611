#include "pg/nodes/argument_values.h"

#include <algorithm>

#include "pg/compat/memory.h"
#include "pg/compat/parameters.h"
#include "pg/lower/expression_review.h"
#include "pg/lower/hoisting.h"
#include "pg/sources/raw_reader.h"

extern "C" {
#include <executor/executor.h>
#include <pgtime.h>
#include <utils/datum.h>
}

namespace offload {
namespace {

std::string image_of(NullableDatum datum, Oid type) {
  const auto [length, by_value] = RawFormat::of(type);
  std::string image(pg::call(datumEstimateSpace, datum.value, datum.isnull, by_value, length), 0);
  char* end = image.data();
  pg::call(datumSerialize, datum.value, datum.isnull, by_value, length, &end);
  return image;
}

}  // namespace

ArgumentValues::ArgumentValues(const std::vector<ArgumentSource>& sources, ExprContext* context)
    : sources_(sources), context_(context), states_(sources.size()) {
  for (size_t index = 0; index < sources.size(); ++index) {
    if (is_constant(sources[index])) continue;
    const std::optional<ExpressionReview> review = review_expression(sources[index].expression, {});
    if (!review || !review->is_pure) stable_images_.try_emplace(index);
  }
}

void ArgumentValues::compute() {
  block_ = ArgumentBlock(sources_.size());
  awaited_.clear();
  time_zone_ = pg_get_timezone_name(session_timezone);
  for (auto& [index, image] : stable_images_) image.clear();
  for (size_t index = 0; index < sources_.size(); ++index) {
    ArgumentWriter out(block_, index);
    compute_one(index, out);
    ResetExprContext(context_);
  }
}

void ArgumentValues::compute_one(size_t index, ArgumentWriter& out) {
  const pg::MemoryScope scratch(context_->ecxt_per_tuple_memory);
  const std::vector<const ParamExecData*> waiting =
      waiting_subqueries(sources_[index].expression, context_);
  awaited_.insert(awaited_.end(), waiting.begin(), waiting.end());
  if (!waiting.empty()) return out.set_unsure();
  const std::optional<NullableDatum> datum = evaluate(index);
  if (!datum) return out.set_unsure();
  if (stable_images_.contains(index))
    stable_images_[index] = image_of(*datum, pg::type_of(sources_[index].expression));
  if (datum->isnull) return out.set_null();
  sources_[index].encode(datum->value, out);
}

std::optional<NullableDatum> ArgumentValues::evaluate(size_t index) {
  Expr* expression = sources_[index].expression;
  NullableDatum result{};
  if (expression == nullptr) return result;
  if (IsA(expression, Const))
    return {{pg::as<Const>(expression)->constvalue, pg::as<Const>(expression)->constisnull}};
  const size_t longest = IsA(expression, Param) ? 0 : pg::longest_parameter(expression, context_);
  if (longest > kUsualParameterBytes && !is_argument(expression, longest)) return std::nullopt;
  if (states_[index] == nullptr) {
    const pg::MemoryScope lasting(memory_);
    // The expression has no parent node, so that JIT is not started for one evaluation.
    states_[index] = pg::call(ExecInitExpr, expression, nullptr);
  }
  const bool succeeded = pg::call([&] {
    return pg::attempt(
        [&] { result.value = ExecEvalExpr(states_[index], context_, &result.isnull); });
  });
  return succeeded ? std::optional(result) : std::nullopt;
}

std::vector<bool> settled_arguments(const std::vector<ArgumentSource>& sources,
                                    const ArgumentBlock& block) {
  std::vector<bool> settled(sources.size());
  for (size_t index = 0; index < settled.size(); ++index) {
    const ArgumentSlot& slot = block.slot(index);
    settled[index] = is_constant(sources[index]) && slot.null == 0 && slot.unsure == 0;
  }
  return settled;
}

std::vector<const ParamExecData*> waiting_subqueries(Expr* expression, const ExprContext* context) {
  std::vector<const ParamExecData*> waiting;
  pg::any_node(expression, [&](Node* node) {
    if (IsA(node, Param) && pg::as<Param>(node)->paramkind == PARAM_EXEC) {
      const ParamExecData* parameter = &context->ecxt_param_exec_vals[pg::as<Param>(node)->paramid];
      if (parameter->execPlan != nullptr) waiting.push_back(parameter);
    }
    return false;
  });
  return waiting;
}

std::string ArgumentValues::current_image(size_t index) {
  std::string image;
  if (!waiting_subqueries(sources_[index].expression, context_).empty()) return image;
  const pg::MemoryScope scratch(context_->ecxt_per_tuple_memory);
  if (const std::optional<NullableDatum> datum = evaluate(index))
    image = image_of(*datum, pg::type_of(sources_[index].expression));
  ResetExprContext(context_);
  return image;
}

// Compares the values, since encoding them again, as a pattern's automaton, would cost more than a
// FETCH.
bool ArgumentValues::surroundings_have_changed() {
  return time_zone_ != pg_get_timezone_name(session_timezone) ||
         std::ranges::any_of(stable_images_, [&](const auto& entry) {
           return current_image(entry.first) != entry.second;
         });
}

bool ArgumentValues::is_outdated() const {
  return std::ranges::any_of(
      awaited_, [](const ParamExecData* parameter) { return parameter->execPlan == nullptr; });
}

}  // namespace offload
