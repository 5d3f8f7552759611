#include "pg/lower/plan/plan_lowering.h"

#include <algorithm>

#include "pg/import/rewriter.h"
#include "pg/lower/plan/host_rewriter.h"
#include "pg/lower/plan/program_builder.h"

extern "C" {
#include <optimizer/clauses.h>
#include <optimizer/optimizer.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

// Each attempt leaves one more function or node to PostgreSQL.
constexpr int kMaxAttempts = 12;

std::vector<SortKey> order_of(const Imported& result, const ReaderNeeds& needed) {
  if (needed.has_stock_order && !result.order)
    throw Declined{"its rows must come in the order of an index"};
  // SQL does not promise a window's order, but many queries count on it.
  const bool follows_window =
      needed.keys.empty() && result.order && result.op->as<WindowOperator>() != nullptr;
  if (needed.has_stock_order || follows_window) return *result.order;
  std::vector<SortKey> keys;
  for (const auto& [position, ordering, nulls_first] : needed.keys) {
    Expr* output = result.outputs.at(position);
    keys.push_back({output, ordering, pg::collation_of(output), nulls_first});
  }
  return keys;
}

// The outputs that nobody reads become nulls.
Imported without_duplicates(OperatorPool& pool, const Imported& rows, const std::vector<int>& read,
                            const ::Plan* origin) {
  GroupOperator distinct;
  for (const int position : read) {
    Expr* output = rows.outputs.at(position);
    const Oid equality = identity_operator(output);
    if (equality == InvalidOid || pg::call(contain_volatile_functions, pg::as<Node>(output)))
      return rows;
    distinct.keys.push_back({output, equality, pg::collation_of(output)});
  }
  Imported result{pool.make(std::move(distinct), {rows.op}, origin)};
  std::ranges::transform(rows.outputs, std::back_inserter(result.outputs), pg::make_null);
  for (size_t key = 0; key < read.size(); ++key)
    result.outputs[read[key]] = pg::make_variable(result.op->id, key + 1, rows.outputs[read[key]]);
  return result;
}

bool joins_or_groups(const Operator* op) {
  return op->as<GroupOperator>() != nullptr || op->as<JoinOperator>() != nullptr ||
         op->as<WindowOperator>() != nullptr || std::ranges::any_of(op->inputs, joins_or_groups);
}

void check_limit(const Limit& limit, const std::vector<SortKey>& order) {
  if (order.empty()) throw Declined{"it has no ORDER BY"};
  double rows = 0;
  for (Node* bound : {limit.limitOffset, limit.limitCount}) {
    if (bound == nullptr) continue;
    if (pg::call(contain_volatile_functions, bound) || pg::call(contain_subplans, bound))
      throw Declined{"its LIMIT or OFFSET has a volatile function or a subquery"};
    if (const std::optional<Datum> value = constant_value(pg::as<Expr>(bound)))
      rows += DatumGetInt64(*value);
  }
  if (rows > kMaxTopRows)
    throw Declined{format_text("LIMIT plus OFFSET is more than {}", kMaxTopRows)};
}

std::unique_ptr<LoweredPlan> try_lowering(const PlanRequest& request, bool leaves_filter,
                                          bool sorts, const Culprits& culprits) {
  auto plan = std::make_unique<LoweredPlan>();
  const bool has_limit = IsA(request.root, Limit);
  Importer importer(request.import, plan->operators);
  const bool is_sorted = has_limit || request.needs.has_order();
  // The planner computes volatile outputs after the sort.
  const bool projects_last = has_limit && IsA(request.root->lefttree, Result);
  Imported result = importer.import_root(has_limit ? request.root->lefttree : request.root,
                                         !is_sorted || projects_last, leaves_filter);
  if (leaves_filter) plan->host_filter = result.outputs.back();
  if (!request.needs.distinct_outputs.empty() && !is_sorted &&
      result.op->as<GroupOperator>() == nullptr)
    result =
        without_duplicates(plan->operators, result, request.needs.distinct_outputs, request.root);
  plan->findings = importer.findings();
  plan->outputs = result.outputs;
  plan->order = order_of(result, request.needs);
  for (const SortKey& key : plan->order) {
    if (pg::any_node(key.expression, [](Node* node) { return IsA(node, SubPlan); }))
      throw Declined{"it is ordered by a subquery that PostgreSQL must run for each row"};
  }
  plan->ends_with_groups = result.op->as<GroupOperator>() != nullptr;
  plan->ends_with_window = result.op->as<WindowOperator>() != nullptr;
  // Queries also count on the order in which unnest returns elements.
  if (plan->findings.has_unnest && !plan->ends_with_groups && !IsA(request.root, Agg) && !has_limit)
    throw Declined{"its rows must come in the order of an array's elements"};
  // Any of the groups will do, so they all tie.
  if (has_limit && plan->order.empty() && plan->ends_with_groups)
    plan->order = {
        {pg::make_boolean(true), pg::call(lookup_type_cache, BOOLOID, TYPECACHE_LT_OPR)->lt_opr}};
  sorts = sorts && !plan->order.empty();
  if (has_limit) check_limit(*pg::as<Limit>(request.root), plan->order);
  if (!has_limit && !sorts && !joins_or_groups(result.op))
    throw Declined{"it neither joins nor aggregates"};

  Estimator estimator(plan->operators);
  Rewriter rewriter(plan->operators, estimator, request.import.facts.has_security_barrier);
  HostRewriter for_host(plan->operators, estimator, culprits);
  const auto rewritten = [&](const Operator* op) { return for_host.rewrite(rewriter.rewrite(op)); };
  LoweringContext context{*plan, estimator, request.import.facts, request.parameters,
                          request.check_float_sum};
  ProgramBuilder builder(context);
  for (const auto& [subplan, scalar] : plan->findings.scalars)
    builder.add_result(*rewritten(scalar.op), scalar.outputs, {}).scalar = subplan;
  const Operator* op = rewritten(result.op);
  if (has_limit) {
    builder.add_top_result(*op, result.outputs, plan->order);
  } else if (sorts &&
             (!joins_or_groups(op) || estimator.rows(*op).expected >= kRowsForDeviceSort)) {
    const std::vector<SortKey> ranked = for_host.with_ranks(plan->order, op);
    builder.add_sorted_result(*op, result.outputs, plan->order, ranked);
  } else {
    builder.add_result(*op, result.outputs, plan->order);
  }
  builder.finish();
  return plan;
}

std::unique_ptr<LoweredPlan> lower_with_uploads(const PlanRequest& request, bool leaves_filter) {
  std::map<int, Declined>& uploads = request.import.uploads;
  Culprits culprits;
  bool sorts = !IsA(request.root, Limit) &&
               (request.needs.has_order() || IsA(request.root, WindowAgg)) &&
               request.root->plan_rows >= kRowsForDeviceSort;
  for (int attempt = 1;; ++attempt) {
    try {
      std::unique_ptr<LoweredPlan> plan = try_lowering(request, leaves_filter, sorts, culprits);
      const auto is_scan = [](const LoweredStep& step) {
        return step.leaf_as<ScanOperator>() != nullptr;
      };
      if (std::ranges::any_of(plan->steps, is_scan)) return plan;
      Declined first = uploads.begin()->second;
      first.node = nullptr;
      first.culprit = nullptr;
      throw first;
    } catch (const Declined& declined) {
      if (declined.culprit != nullptr && attempt < kMaxAttempts &&
          !request.import.facts.has_security_barrier && culprits.add(declined.culprit))
        continue;
      if (std::exchange(sorts, false)) continue;
      if (declined.node == nullptr || attempt >= kMaxAttempts ||
          !uploads.emplace(stock_id_of(declined.node), declined).second)
        throw;
    }
  }
}

}  // namespace

std::unique_ptr<LoweredPlan> lower_plan(const PlanRequest& request) {
  const std::map<int, Declined> uploads = request.import.uploads;
  try {
    return lower_with_uploads(request, false);
  } catch (const Declined&) {
    if (!IsA(request.root, Agg) || request.root->qual == NIL) throw;
  }
  request.import.uploads = uploads;
  return lower_with_uploads(request, true);
}

}  // namespace offload
