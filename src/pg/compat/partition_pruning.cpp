#include "pg/compat/partition_pruning.h"

#include "pg/compat/nodes.h"
#include "pg/compat/open_table.h"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
#include <parser/parsetree.h>
#include <partitioning/partdesc.h>
#include <partitioning/partprune.h>
#include <utils/partcache.h>
}

namespace offload::pg {
namespace {

// Raises PostgreSQL's errors.
List* matching_partitions(Relation table, List* steps, ExprContext* expressions) {
  PartitionKey key = RelationGetPartitionKey(table);
  PartitionDesc partitions = RelationGetPartitionDesc(table, !IsolationUsesXactSnapshot());
  const size_t slots = static_cast<size_t>(list_length(steps)) * key->partnatts;
  PartitionPruneContext context{};
  context.strategy = key->strategy;
  context.partnatts = key->partnatts;
  context.nparts = partitions->nparts;
  context.boundinfo = partitions->boundinfo;
  context.partcollation = key->partcollation;
  context.partsupfunc = key->partsupfunc;
  context.stepcmpfuncs = static_cast<FmgrInfo*>(palloc0(slots * sizeof(FmgrInfo)));
  context.ppccontext = CurrentMemoryContext;
  context.exprcontext = expressions;
  context.exprstates = static_cast<ExprState**>(palloc0(slots * sizeof(void*)));
  for (int index = 0; index < list_length(steps); ++index) {
    if (!IsA(list_nth(steps, index), PartitionPruneStepOp)) continue;
    const auto* step = list_nth_node(PartitionPruneStepOp, steps, index);
    for (int column = 0, value = 0; value < list_length(step->exprs); ++column) {
      if (bms_is_member(column, step->nullkeys)) continue;
      context.exprstates[PruneCxtStateIdx(key->partnatts, step->step.step_id, column)] =
          ExecInitExpr(static_cast<Expr*>(list_nth(step->exprs, value++)), nullptr);
    }
  }

  const Bitmapset* matching = get_matching_partitions(&context, steps);
  List* oids = NIL;
  for (int index = -1; (index = bms_next_member(matching, index)) >= 0;)
    oids = lappend_oid(oids, partitions->oids[index]);
  return oids;
}

// Partitions go by their OIDs, since others may have been attached after the plan was made.
std::set<Oid> surviving_partitions(PlanState* node, Index entry, List* steps) {
  const OpenTable table(rt_fetch(entry, node->state->es_range_table)->relid, AccessShareLock);
  const List* oids = call(matching_partitions, table.get(), steps, node->ps_ExprContext);
  std::set<Oid> surviving;
  for (int index = 0; index < list_length(oids); ++index)
    surviving.insert(list_nth_oid(oids, index));
  return surviving;
}

}  // namespace

std::set<int> pruned_members(PlanState* node, const PartitionPruneInfo* pruning,
                             PruningSteps steps) {
  std::set<int> members;
  for (const List* hierarchy : elements<List>(pruning->prune_infos)) {
    std::set<int> pruned_levels;  // a partitioned table comes before its partitions
    for (int index = 0; index < list_length(hierarchy); ++index) {
      const auto* level = list_nth_node(PartitionedRelPruneInfo, hierarchy, index);
      const bool is_pruned = pruned_levels.contains(index);
      if (!is_pruned && level->*steps == NIL) continue;
      const std::set<Oid> surviving =
          is_pruned ? std::set<Oid>() : surviving_partitions(node, level->rtindex, level->*steps);
      for (int part = 0; part < level->nparts; ++part) {
        if (surviving.contains(level->relid_map[part])) continue;
        if (level->subplan_map[part] >= 0) members.insert(level->subplan_map[part]);
        pruned_levels.insert(level->subpart_map[part]);
      }
    }
  }
  return members;
}

const PartitionPruneInfo* with_run_time_values(const PartitionPruneInfo* pruning,
                                               const std::function<Expr*(Expr*)>& change) {
  if (pruning == nullptr) return nullptr;
  const auto* copy = static_cast<PartitionPruneInfo*>(call(copyObjectImpl, pruning));
  bool has_steps = false;
  for (const List* hierarchy : elements<List>(copy->prune_infos)) {
    for (const auto* level : elements<PartitionedRelPruneInfo>(hierarchy)) {
      for (Node* step : elements<Node>(level->exec_pruning_steps)) {
        if (!IsA(step, PartitionPruneStepOp)) continue;
        const List* values = as<PartitionPruneStepOp>(step)->exprs;
        for (int index = 0; index < list_length(values); ++index) {
          void*& value = lfirst(list_nth_cell(values, index));
          value = change(static_cast<Expr*>(value));
          if (value == nullptr) return nullptr;
          has_steps = true;
        }
      }
    }
  }
  return has_steps ? copy : nullptr;
}

}  // namespace offload::pg
