#include "planner/group_estimate.h"

#include <algorithm>
#include <cmath>

#include "heap/key_sample.h"
#include "planner/eligibility.h"
#include "planner/hidden_rows.h"
#include "planner/key_buckets.h"
#include "postgres/open_table.h"
#include "postgres/settings.h"

extern "C" {
#include <optimizer/optimizer.h>
#include <utils/selfuncs.h>
}

namespace offload {
namespace {

// ANALYZE sees nearly all of so few values.
constexpr double kCountedValues = 10'000;
// PostgreSQL takes several columns to make no more groups than a tenth of their table's rows.
constexpr double kCappedShare = 0.099;
// From a smaller share of a table's rows, even a group for each costs less than reading it.
constexpr double kLeastInputShare = 0.05;

// ANALYZE finds too few values in a column whose equal values are neighbours. These pages show
// that.
constexpr BlockNumber kProbedPages = 4;
constexpr double kClusteredShare = 0.75;
constexpr double kLeastSampledPages = 128;
constexpr double kMostSampledPages = 1024;
constexpr double kMostSampledShare = 1.0 / 64;

struct KeyColumns {
  const RelOptInfo* table = nullptr;
  std::vector<AttrNumber> attributes;
};

// If the keys are columns of one table that can be read, and that hides no row.
std::optional<KeyColumns> columns_of(PlannerInfo* root, List* keys) {
  KeyColumns found;
  for (Node* key : pg::elements<Node>(keys)) {
    if (IsA(key, RelabelType)) key = pg::as<Node>(pg::as<RelabelType>(key)->arg);
    if (!IsA(key, Var) || pg::as<Var>(key)->varattno <= 0) return std::nullopt;
    RelOptInfo* table = root->simple_rel_array[pg::as<Var>(key)->varno];
    const RangeTblEntry* entry = root->simple_rte_array[pg::as<Var>(key)->varno];
    if (found.table != nullptr
            ? table != found.table
            : table == nullptr || entry->rtekind != RTE_RELATION || entry->inh ||
                  find_obstacle(root, table, entry) || !security_conditions(root, table).empty())
      return std::nullopt;
    found.table = table;
    found.attributes.push_back(pg::as<Var>(key)->varattno);
  }
  return found;
}

std::optional<GroupEstimate> from_sample(PlannerInfo* root, const RelOptInfo* input, List* keys,
                                         bool only_if_clustered) {
  const std::optional<KeyColumns> columns = columns_of(root, keys);
  if (!columns || input->rows < kLeastInputShare * columns->table->tuples) return std::nullopt;
  const RelOptInfo& table = *columns->table;
  const double rows = std::max(table.tuples, 1.0);
  const pg::OpenTable open(root->simple_rte_array[table.relid]->relid, NoLock);
  if (RELATION_IS_OTHER_TEMP(open.get())) return std::nullopt;
  const auto sample = [&](BlockNumber pages) {
    return sample_keys(open.get(), columns->attributes, pages, rows);
  };
  if (only_if_clustered && sample(kProbedPages).scattered_share > kClusteredShare)
    return std::nullopt;
  // With a group for every ten rows, twenty pairs of these are of one group.
  const double pages = 2 * std::sqrt(rows) * table.pages / rows;
  const KeySample found = sample(static_cast<BlockNumber>(std::min(
      std::clamp(pages, kLeastSampledPages, kMostSampledPages), kMostSampledShare * table.pages)));
  if (found.groups == 0) return std::nullopt;
  const double left_out = 1 - std::min(1.0, input->rows / rows);
  return GroupEstimate{clamp_row_est(found.groups * (1 - std::pow(left_out, rows / found.groups))),
                       found.scattered_share};
}

}  // namespace

GroupEstimate estimate_groups(PlannerInfo* root, const RelOptInfo* input, List* keys) {
  const auto estimate = [&](List* some) {
    return pg::call(estimate_num_groups, root, some, input->rows, nullptr, nullptr);
  };
  const double stock = estimate(keys);
  if (stock <= kFewGroups) return {stock};
  double buckets = 1;
  List* others = NIL;
  for (Node* key : pg::elements<Node>(keys)) {
    if (const double values = most_values_of(root, key); values < stock) {
      buckets *= values;
    } else {
      others = pg::call(lappend, others, key);
    }
  }
  const double usual =
      buckets == 1 ? stock : std::min(stock, clamp_row_est(buckets * estimate(others)));
  if (settings::device_is_forced() || usual <= kCountedValues) return {usual};

  // With too low an estimate, `auto` would offload a query that it makes slower.
  const bool may_be_capped = list_length(keys) > 1 && usual >= kCappedShare * input->rows;
  if (std::optional<GroupEstimate> sampled = from_sample(root, input, keys, !may_be_capped)) {
    if (!may_be_capped) sampled->groups = std::max(sampled->groups, usual);
    return *sampled;
  }
  if (!may_be_capped) return {usual};
  double combinations = buckets;
  for (Node* key : pg::elements<Node>(others)) combinations *= estimate(pg::to_list<Node>({key}));
  return {std::max(usual, combinations_among(combinations, input->rows))};
}

double combinations_among(double combinations, double rows) {
  return std::isinf(combinations) ? rows
                                  : std::floor(-combinations * std::expm1(-rows / combinations));
}

}  // namespace offload
