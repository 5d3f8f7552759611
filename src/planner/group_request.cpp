#include "planner/group_request.h"

#include <algorithm>

#include "lowering/aggregates.h"
#include "postgres/settings.h"
#include "postgres/versions.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <optimizer/optimizer.h>
#include <optimizer/planner.h>
#include <optimizer/tlist.h>
#include <utils/lsyscache.h>
#include <utils/selfuncs.h>
}

namespace offload {
namespace {

constexpr int kMinTextKeyBytes = 24;
constexpr int kMaxTextKeyBytes = 128;
// Aggregating without keys would give a row for empty input.
constexpr const char* kConstantKeys = "every key is a constant";

int text_bytes_for(PlannerInfo* root, const Var* column) {
  const int measured =
      pg::call(get_attavgwidth, root->simple_rte_array[column->varno]->relid, column->varattno);
  const int average =
      measured > 0 ? measured : pg::call(get_typavgwidth, column->vartype, column->vartypmod);
  const int bytes = std::max(kMinTextKeyBytes, 2 * average);
  const bool has_length = (column->vartype == BPCHAROID || column->vartype == VARCHAROID) &&
                          column->vartypmod > VARHDRSZ;
  return has_length ? std::min(bytes, std::max(column->vartypmod - VARHDRSZ, 2 * (average - 1)))
                    : bytes;
}

// Room for twice the average value of the widest column in the key. A longer value is a recheck.
int text_words_for(PlannerInfo* root, Expr* key) {
  int bytes = sizeof(int64_t);
  pg::any_node(key, [&](Node* node) {
    if (IsA(node, Const) && pg::as<Const>(node)->constlen == -1 &&
        !pg::as<Const>(node)->constisnull) {
      bytes =
          std::max<int>(bytes, VARSIZE_ANY_EXHDR(DatumGetPointer(pg::as<Const>(node)->constvalue)));
    } else if (IsA(node, Var) && pg::as<Var>(node)->varattno > 0) {
      bytes = std::max(bytes, text_bytes_for(root, pg::as<Var>(node)));
    }
    return false;
  });
  return (std::min(bytes, kMaxTextKeyBytes) + 7) / 8;
}

GroupRequest request_for_keys(PlannerInfo* root, const RelOptInfo* input, List* clauses) {
  if (root->parse->hasTargetSRFs) throw Declined{"the select list has a set-returning function"};
  if (!pg::call(grouping_is_hashable, clauses)) throw Declined{"a key's type cannot be hashed"};
  GroupRequest request{clauses, pg::call(create_empty_pathtarget)};
  for (SortGroupClause* clause : pg::elements<SortGroupClause>(clauses)) {
    auto* key = pg::as<Expr>(pg::call(get_sortgroupclause_expr, clause, root->processed_tlist));
    pg::call(add_column_to_pathtarget, request.partial_target, key, clause->tleSortGroupRef);
    request.grouping.outputs.push_back({key, text_words_for(root, key)});
  }
  if (clauses != NIL) {
    request.grouping.groups = pg::call(estimate_num_groups, root, request.partial_target->exprs,
                                       input->rows, nullptr, nullptr);
  }
  return request;
}

void add_aggregates(GroupRequest& request, Node* expression) {
  if (expression == nullptr || pg::call(list_member, request.partial_target->exprs, expression))
    return;
  if (IsA(expression, Var) || IsA(expression, PlaceHolderVar) || IsA(expression, GroupingFunc)) {
    throw Declined{"the query shows something that is neither a GROUP BY key nor an aggregate"};
  }
  if (!IsA(expression, Aggref)) {
    for (Node* child : pg::children(expression)) add_aggregates(request, child);
    return;
  }
  auto* partial = pg::make_node<Aggref>(T_Aggref);
  *partial = *pg::as<Aggref>(expression);
  if (is_float_sum(partial) && !settings::float_aggregates()) {
    throw Declined{"pg_offload.float_aggregates is off"};
  }
  pg::call(mark_partial_aggref, partial, AGGSPLIT_INITIAL_SERIAL);
  if (pg::call(list_member, request.partial_target->exprs, partial)) return;
  pg::call(add_column_to_pathtarget, request.partial_target, &partial->xpr, 0);
  request.grouping.outputs.push_back({&partial->xpr, 0});
}

}  // namespace

GroupRequest request_for_aggregates(PlannerInfo* root, const RelOptInfo* input,
                                    const RelOptInfo* output, const GroupPathExtraData* extra) {
  if (root->parse->groupingSets != NIL) throw Declined{"grouping sets are not offloaded"};
  if (root->hasNonPartialAggs || root->hasNonSerialAggs) {
    throw Declined{"an aggregate has DISTINCT or ORDER BY, or cannot be computed in parts"};
  }
  GroupRequest request = request_for_keys(root, input, pg::group_clauses(root));
  if (request.clauses == NIL && root->parse->groupClause != NIL) throw Declined{kConstantKeys};
  request.final_target = output->reltarget;
  request.having = pg::as<List>(extra->havingQual);
  request.has_aggregates = true;
  add_aggregates(request, pg::as<Node>(output->reltarget->exprs));
  add_aggregates(request, extra->havingQual);
  if (request.grouping.outputs.empty()) throw Declined{"the query uses no key and no aggregate"};
  return request;
}

GroupRequest request_for_distinct(PlannerInfo* root, const RelOptInfo* input) {
  if (root->parse->hasDistinctOn) throw Declined{"DISTINCT ON is not offloaded"};
  GroupRequest request = request_for_keys(root, input, pg::distinct_clauses(root));
  if (request.clauses == NIL) throw Declined{kConstantKeys};
  request.final_target = input->reltarget;
  add_aggregates(request, pg::as<Node>(input->reltarget->exprs));
  return request;
}

}  // namespace offload
