#include "planner/join_chain.h"

#include <variant>

#include "executor/join_node.h"
#include "executor/probe_node.h"
#include "lowering/registry.h"
#include "planner/custom_paths.h"
#include "planner/notes.h"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// In units of cpu_tuple_cost: sorting and sending a joined row, and reading one of its values.
constexpr double kReturnRow = 2;
constexpr double kReturnValue = 0.3;

// What was worked out once, with the planner's lasting memory: the genetic optimiser resets its
// own.
template <typename Value>
class Memo {
 public:
  const Value& get(void* subject, const auto& make) {
    if (!outcome_) {
      const pg::MemoryScope scope(GetMemoryChunkContext(subject));
      try {
        outcome_.emplace(make());
      } catch (const Declined& declined) {
        outcome_.emplace(declined);
      }
    }
    if (const auto* declined = std::get_if<Declined>(&*outcome_)) throw Declined(*declined);
    return std::get<Value>(*outcome_);
  }

 private:
  std::optional<std::variant<Value, Declined>> outcome_;
};

struct Roles {
  Memo<DeviceChoice> priced;  // without host columns
  Memo<ScanPaths> without_host_columns;
  Memo<ScanPaths> probe;
};

struct JoinDevice {
  Memo<std::optional<DeviceInfo>> chosen;
  bool has_priced_tables = false;
};

// Which columns a kernel will read is known only once the joins are chosen. If those in the joins'
// conditions are resident, the others probably are too.
PipelineRequest request_for_keys(RelOptInfo* table) {
  PipelineRequest request{.target = table->reltarget};
  for (Expr* column : pg::elements<Expr>(table->reltarget->exprs)) {
    if (!IsA(column, Var) || pg::as<Var>(column)->varattno <= 0) continue;
    if (bms_next_member(table->attr_needed[pg::as<Var>(column)->varattno - table->min_attr], 0) > 0)
      request.inputs.push_back(column);
  }
  request.lower = [](Lowering& lowering, const std::vector<Expr*>& columns) {
    for (Expr* column : columns) {
      if (has_sql_type(pg::type_of(column)) && pg::type_of(column) != JSONBOID)
        lowering.lower(column);
    }
  };
  return request;
}

ScanPaths paths_on(DeviceChoice choice, PlannerInfo* root, RelOptInfo* table,
                   const PipelineRequest& request) {
  return make_pipeline_paths(with_scans(std::move(choice), root, table, request), root, table,
                             request.target);
}

std::vector<RelOptInfo*> tables_of(PlannerInfo* root) {
  std::vector<RelOptInfo*> tables;
  for (RelOptInfo* table : std::span(root->simple_rel_array, root->simple_rel_array_size)) {
    if (table != nullptr && table->reloptkind == RELOPT_BASEREL && table->rtekind == RTE_RELATION)
      tables.push_back(table);
  }
  return tables;
}

std::optional<DeviceInfo> choose_join_device(PlannerInfo* root) {
  DeviceChoice choice(DeviceChoice::Spread::OneDevice);
  if (choice.candidates().empty()) return std::nullopt;
  RelOptInfo* largest = nullptr;
  for (RelOptInfo* table : tables_of(root)) {
    if (largest == nullptr || table->tuples > largest->tuples) largest = table;
  }
  try {
    if (choice.candidates().size() > 1 && largest != nullptr) {
      PipelineRequest request = request_for_keys(largest);
      request.sink = {.rows_in = 1, .groups = largest->tuples};
      return with_scans(choice, root, largest, request).best_device();
    }
  } catch (const Declined&) {
    // The first candidate is as good as any, then.
  }
  return choice.best_device();
}

const DeviceChoice& priced_without_host_columns(PlannerInfo* root, RelOptInfo* table) {
  return Notes<Roles>::of(table).priced.get(table, [&] {
    PipelineRequest request = request_for_keys(table);
    request.allows_host_columns = false;
    return with_scans(DeviceChoice(*join_device(root)), root, table, request);
  });
}

// So that the server is asked about them all in one round trip.
void price_all_tables(PlannerInfo* root) {
  if (std::exchange(Notes<JoinDevice>::of(root).has_priced_tables, true)) return;
  for (RelOptInfo* table : tables_of(root)) {
    try {
      priced_without_host_columns(root, table);
    } catch (const Declined&) {
      // Whoever wants this table's paths is told again.
    }
  }
}

// They serve in either role, since a plan has a table in only one.
const ScanPaths& paths_without_host_columns(PlannerInfo* root, RelOptInfo* table) {
  return Notes<Roles>::of(table).without_host_columns.get(table, [&] {
    price_all_tables(root);
    return make_pipeline_paths(priced_without_host_columns(root, table), root, table,
                               table->reltarget);
  });
}

// PostgreSQL's hash join reads its inner side only once it has an outer row, if that comes cheaply.
Path* make_hash_joins(const JoinChain& chain, Path* scan) {
  Path* outer = chain.earlier != nullptr ? make_hash_joins(*chain.earlier, scan)
                                         : &make_upper_path(scan, kProbePlanMethods)->path;
  outer->startup_cost = 0;
  auto* join = pg::make_node<HashPath>(T_HashPath);
  Path& path = join->jpath.path;
  path.pathtype = T_HashJoin;
  path.parent = chain.last.joined;
  path.pathtarget = chain.columns;
  path.parallel_safe = scan->parallel_safe && chain.is_parallel_safe;
  path.parallel_workers = scan->parallel_workers;
  path.rows = clamp_row_est(chain.last.joined->rows / parallel_divisor(scan->parallel_workers));
  join->jpath.jointype = chain.last.type;
  join->jpath.inner_unique = chain.last.inner_is_unique;
  join->jpath.outerjoinpath = outer;
  join->jpath.innerjoinpath = chain.inner_path;
  join->jpath.joinrestrictinfo = chain.last.clauses;
  join->path_hashclauses = chain.last.keys;
  join->num_batches = 1;
  join->inner_rows_total = chain.inner_path->rows;
  return &path;
}

ScanPaths make_joined_sink_paths(PlannerInfo* root, const JoinChain& chain,
                                 const PipelineRequest& request) {
  std::vector<const PlannedJoin*> joins;
  for (const JoinChain* link = &chain; link != nullptr; link = link->earlier)
    joins.insert(joins.begin(), &link->last);
  JoinedTerms terms(joins);
  PipelineRequest whole{chain.probe->reltarget, terms.clause_expressions(),
                        [&](Lowering& lowering, const std::vector<Expr*>& inputs) {
                          request.lower(lowering, terms.lower(lowering, inputs));
                        },
                        request.sink};
  whole.inputs.insert(whole.inputs.end(), request.inputs.begin(), request.inputs.end());
  whole.sink.rows_in = chain.last.joined->rows / std::max(chain.probe->rows, 1.0);
  ScanPaths paths = paths_on(DeviceChoice(*join_device(root)), root, chain.probe, whole);
  if (!chain.is_parallel_safe) paths.partial = nullptr;
  for (Path** path : {&paths.serial, &paths.partial}) {
    if (*path != nullptr) (*path = make_join_path(chain, *path))->pathtarget = request.target;
  }
  return paths;
}

}  // namespace

const JoinChain* chain_of(const RelOptInfo* joined) { return Notes<JoinChain>::find(joined); }

const JoinChain& set_chain(const JoinChain& chain) {
  return Notes<JoinChain>::of(chain.last.joined) = chain;
}

const DeviceInfo* join_device(PlannerInfo* root) {
  const std::optional<DeviceInfo>& device =
      Notes<JoinDevice>::of(root).chosen.get(root, [&] { return choose_join_device(root); });
  return device ? &*device : nullptr;
}

const ScanPaths& probe_paths(PlannerInfo* root, RelOptInfo* table) {
  return Notes<Roles>::of(table).probe.get(table, [&] {
    try {
      return paths_without_host_columns(root, table);
    } catch (const Declined&) {
      return paths_on(DeviceChoice(*join_device(root)), root, table, request_for_keys(table));
    }
  });
}

const ScanPaths& filling_paths(PlannerInfo* root, RelOptInfo* table) {
  return paths_without_host_columns(root, table);
}

Path* make_join_path(const JoinChain& chain, Path* scan) {
  Path* path = &make_upper_path(make_hash_joins(chain, scan), kJoinPlanMethods)->path;
  path->startup_cost = scan->startup_cost + chain.filling_with(scan->parallel_workers);
  path->total_cost = chain.total_over(scan);
  return path;
}

Cost cost_of_returning(const JoinChain& chain, double rows) {
  const Cost fetching = chain.probe->reltarget->exprs == NIL
                            ? 0
                            : cost_of_fetching(chain.probe, std::min(rows, chain.probe->rows));
  return fetching +
         rows * cpu_tuple_cost * (kReturnRow + kReturnValue * list_length(chain.columns->exprs));
}

ScanPaths make_sink_paths(PlannerInfo* root, RelOptInfo* input, const PipelineRequest& request) {
  ScanPaths paths;
  if (input->reloptkind == RELOPT_BASEREL) {
    PipelineRequest own = request;
    own.sink.rows_in = 1;
    paths = paths_on(DeviceChoice(DeviceChoice::Spread::AnyDevices), root, input, own);
  } else if (const JoinChain* chain = chain_of(input)) {
    paths = make_joined_sink_paths(root, *chain, request);
  } else {
    throw Declined{"the rows come from a join that is not offloaded"};
  }
  for (Path* path : {paths.serial, paths.partial}) {
    if (path != nullptr) path->rows = clamp_row_est(std::min(path->rows, request.sink.rows_back));
  }
  return paths;
}

}  // namespace offload
