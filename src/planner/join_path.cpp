#include "planner/join_path.h"

#include "lowering/limits.h"
#include "planner/eligibility.h"
#include "planner/join_chain.h"
#include "planner/notes.h"
#include "planner/scan_observer.h"
#include "postgres/settings.h"
#include "postgres/versions.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
}

namespace offload {
namespace {

// In units of cpu_tuple_cost.
constexpr double kUploadRow = 3;
constexpr double kUploadValue = 0.7;
constexpr double kTableLaunches = 5;
constexpr double kTableWordsPerRow = 2;  // besides its columns

// An exception would cost more than all else that is done for a join.
using Refusal = std::optional<Declined>;

struct InnerPlan {
  Path* path = nullptr;
  Cost cost = 0;
  Cost shared = 0;  // the part that a parallel plan divides
};

struct InnerPlans {
  bool are_made = false;
  InnerPlan uploaded;
  InnerPlan own;
};

struct ProbeStatus {
  bool is_known = false;
  Refusal refusal;
};

Refusal why_not_probe(PlannerInfo* root, RelOptInfo* table) {
  ProbeStatus& status = Notes<ProbeStatus>::of(table);
  if (std::exchange(status.is_known, true)) return status.refusal;
  try {
    if (join_device(root) == nullptr || probe_paths(root, table).serial == nullptr)
      status.refusal = Declined{};
  } catch (const Declined& declined) {
    status.refusal = declined;
  }
  return status.refusal;
}

Cost divisible_cost(const ScanPaths& scans) {
  if (scans.partial == nullptr) return 0;
  return std::max(0.0, scans.serial->total_cost - scans.partial->total_cost) /
         (1 - 1 / std::max(1.5, parallel_divisor(scans.partial->parallel_workers)));
}

InnerPlan plan_that_fills(PlannerInfo* root, RelOptInfo* inner) {
  const JoinChain* chain = chain_of(inner);
  RelOptInfo* table = chain != nullptr ? chain->probe : inner;
  if (table->reloptkind != RELOPT_BASEREL || table->rtekind != RTE_RELATION) return {};
  try {
    const ScanPaths& scans = filling_paths(root, table);
    if (scans.serial == nullptr) return {};
    Path* path = chain != nullptr ? make_join_path(*chain, scans.serial) : scans.serial;
    return {path, path->total_cost,
            divisible_cost(scans) + (chain != nullptr ? chain->shared_filling : 0)};
  } catch (const Declined&) {
    return {};
  }
}

const InnerPlans& plan_inner_side(PlannerInfo* root, RelOptInfo* inner) {
  InnerPlans& plans = Notes<InnerPlans>::of(inner);
  if (std::exchange(plans.are_made, true)) return plans;
  const pg::MemoryScope scope(GetMemoryChunkContext(inner));
  Path* stock = inner->cheapest_total_path;
  if (stock->param_info != nullptr) return plans;
  Path* stored = &pg::call(create_material_path, inner, stock)->path;
  plans.uploaded = {stored,
                    stored->total_cost + setup_cost() +
                        inner->rows * cpu_tuple_cost *
                            (kUploadRow + kUploadValue * list_length(inner->reltarget->exprs))};
  plans.own = plan_that_fills(root, inner);
  return plans;
}

// In parallel, if it can be.
Cost least_cost(PlannerInfo* root, const JoinChain& chain) {
  const ScanPaths& scans = probe_paths(root, chain.probe);
  const bool is_parallel = scans.partial != nullptr && chain.is_parallel_safe;
  return chain.total_over(is_parallel ? scans.partial : scans.serial);
}

JoinChain with_inner_side(JoinChain chain, const InnerPlan& inner) {
  chain.inner_path = inner.path;
  chain.is_parallel_safe = chain.is_parallel_safe && inner.path->parallel_safe;
  chain.filling += inner.cost;
  chain.shared_filling += inner.shared;
  return chain;
}

JoinChain with_best_inner_side(PlannerInfo* root, const JoinChain& chain, const InnerPlans& plans) {
  const JoinChain uploaded = with_inner_side(chain, plans.uploaded);
  if (plans.own.path == nullptr) return uploaded;
  const JoinChain own = with_inner_side(chain, plans.own);
  return settings::device_is_forced() || least_cost(root, own) < least_cost(root, uploaded)
             ? own
             : uploaded;
}

bool computes_columns(const RelOptInfo* joined, const RelOptInfo* outer, const RelOptInfo* inner) {
  for (int index = 0; index < list_length(joined->reltarget->exprs); ++index) {
    const void* column = list_nth(joined->reltarget->exprs, index);
    if (IsA(column, Var)) continue;
    const Relids tables =
        IsA(column, PlaceHolderVar) ? pg::as<PlaceHolderVar>(column)->phrels : joined->relids;
    if (!bms_is_subset(tables, outer->relids) && !bms_is_subset(tables, inner->relids)) return true;
  }
  return false;
}

Refusal why_not_join(PlannerInfo* root, RelOptInfo* joined, const RelOptInfo* outer,
                     const RelOptInfo* inner, JoinType type) {
  if (type == JOIN_FULL) return Declined{"full joins are not offloaded"};
  if (!enable_hashjoin) return Declined{"enable_hashjoin is off"};
  if (root->rowMarks != NIL ||
      (root->parse->commandType != CMD_SELECT && root->parse->commandType != CMD_INSERT))
    return Declined{"joins whose rows are locked or changed are not offloaded"};
  if (joined->lateral_relids != nullptr || outer->lateral_relids != nullptr ||
      inner->lateral_relids != nullptr)
    return Declined{"lateral joins are not offloaded"};
  if (computes_columns(joined, outer, inner))
    return Declined{"the join computes a value that an outer join above it may set to null"};
  return std::nullopt;
}

void add_costs(PlannerInfo* root, JoinChain& chain, const RelOptInfo* outer, size_t nodes) {
  const RelOptInfo* table = chain.last.inner;
  const double bytes =
      table->rows * sizeof(int64_t) * (kTableWordsPerRow + list_length(table->reltarget->exprs));
  DeviceWork filling{.launches = kTableLaunches, .bytes = 4 * bytes};
  filling.add_lookups(2 * table->rows, bytes);
  const double matches = std::max(outer->rows, chain.last.joined->rows);
  DeviceWork probing{.operations = matches * nodes};
  probing.add_lookups(matches, bytes);
  const DeviceSpeeds& speeds = join_device(root)->speeds;
  chain.filling += cost_of_nanoseconds(filling.nanoseconds(speeds));
  chain.probing += cost_of_nanoseconds(probing.nanoseconds(speeds));
  chain.total = least_cost(root, chain);
}

// Makes this join the relation's chain if it is cheaper than the one that it has.
Refusal extend_chain(PlannerInfo* root, RelOptInfo* outer, PlannedJoin join, bool& is_extended) {
  const JoinChain* earlier = chain_of(outer);
  if (earlier == nullptr &&
      (outer->reloptkind != RELOPT_BASEREL || !may_be_worth_offloading(outer)))
    return std::nullopt;
  if (earlier != nullptr && earlier->joins == kMaxJoins)
    return Declined{format_text("one kernel does {} joins at most", kMaxJoins)};
  const JoinChain* best = chain_of(join.joined);
  if (best != nullptr && earlier != nullptr && earlier->total >= best->total) return std::nullopt;
  if (Refusal refusal = earlier == nullptr ? why_not_probe(root, outer) : std::nullopt)
    return refusal;
  const InnerPlans& inner = plan_inner_side(root, join.inner);
  if (inner.uploaded.path == nullptr) return Declined{"lateral joins are not offloaded"};
  join.keys = find_keys(join.clauses, join.type, outer, join.inner, join.joined->relids);
  if (join.keys == NIL) return Declined{"the join has no equality that can be hashed"};

  JoinChain chain = earlier != nullptr ? *earlier : JoinChain{.probe = outer};
  chain.earlier = earlier;
  chain.last = join;
  chain.columns = join.joined->reltarget;
  chain.is_parallel_safe = chain.is_parallel_safe && join.joined->consider_parallel;
  chain = with_best_inner_side(root, chain, inner);
  ++chain.joins;
  size_t nodes = 0;
  try {
    chain.nodes += nodes = check_clauses(root, join);
  } catch (const Declined& declined) {
    return declined;
  }
  if (chain.nodes > kMaxScanOperations / 2)
    return Declined{"the joins' conditions are too large for one kernel"};
  add_costs(root, chain, outer, nodes);
  is_extended = best == nullptr || chain.total < best->total;
  if (is_extended) set_chain(chain);
  return std::nullopt;
}

void add_paths(PlannerInfo* root, const JoinChain& chain) {
  RelOptInfo* joined = chain.last.joined;
  const ScanPaths& scans = probe_paths(root, chain.probe);
  const Cost returning = cost_of_returning(chain, joined->rows);
  if (settings::device_is_forced()) joined->pathlist = joined->partial_pathlist = NIL;
  if (pg::may_be_added(joined, scans.serial->startup_cost + chain.filling,
                       chain.total_over(scans.serial) + returning)) {
    Path* path = make_join_path(chain, scans.serial);
    path->total_cost += returning;
    pg::call(add_path, joined, path);
  }
  if (scans.partial == nullptr || !chain.is_parallel_safe) return;
  const int workers = scans.partial->parallel_workers;
  const Cost total = chain.total_over(scans.partial) + returning / parallel_divisor(workers);
  if (!pg::may_be_added_as_partial(joined, total)) return;
  Path* path = make_join_path(chain, scans.partial);
  path->total_cost = total;
  pg::call(add_partial_path, joined, path);
}

// The genetic optimiser tries thousands of join orders, each in memory of its own, and then makes
// the best one again. Pricing ours for them all would take as long as its own search.
bool is_genetic_trial(const PlannerInfo* root, RelOptInfo* joined) {
  return root->join_search_private != nullptr && GetMemoryChunkContext(joined) != root->planner_cxt;
}

}  // namespace

// A right join comes here as a left join too, and a semi join as itself.
void consider_join(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner,
                   JoinType type, const JoinPathExtraData* extra) {
  if (joined->reloptkind != RELOPT_JOINREL || is_genetic_trial(root, joined) ||
      !extension_is_installed())
    return;
  if (!may_be_worth_offloading(joined))
    return ScanObserver::notify_join(root, joined, std::nullopt);
  bool is_extended = false;
  if (type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI ||
      type == JOIN_FULL) {
    Refusal refusal = why_not_join(root, joined, outer, inner, type);
    if (!refusal)
      refusal = extend_chain(root, outer,
                             {type, inner, joined, extra->restrictlist, NIL, extra->inner_unique},
                             is_extended);
    ScanObserver::notify_join(root, joined, chain_of(joined) != nullptr ? std::nullopt : refusal);
  }
  // Under a forced device, this also takes out the paths that PostgreSQL has just added.
  const JoinChain* chain = is_extended || settings::device_is_forced() ? chain_of(joined) : nullptr;
  if (chain != nullptr) add_paths(root, *chain);
}

}  // namespace offload
