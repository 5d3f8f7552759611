#include "planner/group_request.h"

#include <algorithm>
#include <bit>

#include "lowering/extremes.h"
#include "planner/column_samples.h"
#include "planner/group_estimate.h"
#include "planner/planning.h"
#include "postgres/versions.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <optimizer/optimizer.h>
#include <optimizer/planner.h>
#include <optimizer/tlist.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

constexpr int kMinTextKeyBytes = 24;
constexpr int kMaxTextKeyBytes = 128;
// Rechecking this share of the rows costs less than more room would cost all of them.
constexpr double kRareShare = 0.005;
// A group that min or max adds costs about as much as PostgreSQL spends on this many rows.
constexpr double kRowsPerHiddenGroup = 64;
constexpr double kFewHiddenGroups = 1000;
// Aggregating without keys would give a row for empty input.
constexpr const char* kConstantKeys = "every key is a constant";

double length_of_text(Datum value, Oid /*type*/) {
  return VARSIZE_ANY_EXHDR(DatumGetPointer(value));
}

// What all but rare values fit in, of those that can fit at all. Zero if that is not known.
int usual_length_of(PlannerInfo* root, Var* column) {
  if (column->vartype != TEXTOID && column->vartype != VARCHAROID) return 0;
  std::vector<Sample> samples = samples_of(root, pg::as<Node>(column), length_of_text);
  std::ranges::sort(samples, std::greater{}, &Sample::measure);
  double longer = 0;
  for (const auto& [length, share] : samples) {
    if (length <= kMaxTextKeyBytes && (longer += share) > kRareShare)
      return static_cast<int>(length);
  }
  return 0;
}

int text_bytes_for(PlannerInfo* root, Var* column) {
  const int measured =
      pg::call(get_attavgwidth, root->simple_rte_array[column->varno]->relid, column->varattno);
  const int average =
      measured > 0 ? measured : pg::call(get_typavgwidth, column->vartype, column->vartypmod);
  int bytes = std::max(kMinTextKeyBytes, 2 * average);
  // Few sizes, so that a new sample seldom means a new kernel.
  if (const int usual = usual_length_of(root, column); usual > bytes)
    bytes = static_cast<int>(std::bit_ceil<unsigned>(usual));
  const bool has_length = (column->vartype == BPCHAROID || column->vartype == VARCHAROID) &&
                          column->vartypmod > VARHDRSZ;
  return has_length ? std::min(bytes, std::max(column->vartypmod - VARHDRSZ, 2 * (average - 1)))
                    : bytes;
}

// Room for the widest column in the key. A longer value is a recheck.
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

void add_key(PlannerInfo* root, GroupRequest& request, Expr* key, SortGroupClause* clause) {
  request.clauses = pg::call(lappend, request.clauses, clause);
  pg::call(add_column_to_pathtarget, request.partial_target, key, clause->tleSortGroupRef);
  request.grouping.outputs.push_back({key, text_words_for(root, key)});
}

void count_groups(PlannerInfo* root, const RelOptInfo* input, GroupRequest& request) {
  const GroupEstimate estimate = estimate_groups(root, input, request.partial_target->exprs);
  request.grouping.groups = estimate.groups;
  request.scattered_rows = estimate.scattered_share * input->rows;
}

GroupRequest request_for_keys(PlannerInfo* root, const RelOptInfo* input, List* clauses) {
  if (root->parse->hasTargetSRFs) throw Declined{"the select list has a set-returning function"};
  if (!pg::call(grouping_is_hashable, clauses)) throw Declined{"a key's type cannot be hashed"};
  GroupRequest request{.input_target = pg::call(copy_pathtarget, input->reltarget),
                       .partial_target = pg::call(create_empty_pathtarget)};
  for (SortGroupClause* clause : pg::elements<SortGroupClause>(clauses)) {
    add_key(root, request,
            pg::as<Expr>(pg::call(get_sortgroupclause_expr, clause, root->processed_tlist)),
            clause);
  }
  count_groups(root, input, request);
  return request;
}

void find_aggregates(const List* keys, Node* expression, std::vector<Aggref*>& found) {
  if (expression == nullptr || pg::call(list_member, keys, expression)) return;
  if (IsA(expression, Var) || IsA(expression, PlaceHolderVar) || IsA(expression, GroupingFunc)) {
    throw Declined{"the query shows something that is neither a GROUP BY key nor an aggregate"};
  }
  if (IsA(expression, Aggref)) return found.push_back(pg::as<Aggref>(expression));
  for (Node* child : pg::children(expression)) find_aggregates(keys, child, found);
}

std::vector<Aggref*> aggregates_of(const GroupRequest& request) {
  std::vector<Aggref*> found;
  for (List* expressions : {request.final_target->exprs, request.having})
    find_aggregates(request.partial_target->exprs, pg::as<Node>(expressions), found);
  return found;
}

void add_aggregate(GroupRequest& request, const Aggref* aggregate) {
  if (aggregate->aggorder != NIL) throw Declined{"an aggregate has ORDER BY"};
  check_float_sum(aggregate, allowed_float_sums());
  auto* partial = pg::make_node<Aggref>(T_Aggref);
  *partial = *aggregate;
  pg::call(mark_partial_aggref, partial, AGGSPLIT_INITIAL_SERIAL);
  if (pg::call(list_member, request.partial_target->exprs, partial)) return;
  pg::call(add_column_to_pathtarget, request.partial_target, &partial->xpr, 0);
  request.grouping.outputs.push_back({&partial->xpr, 0});
}

// Returns the aggregates that the device is still to compute.
std::vector<Aggref*> group_by_distinct_arguments(PlannerInfo* root, const RelOptInfo* input,
                                                 GroupRequest& request) {
  request.final_target = pg::call(copy_pathtarget, request.final_target);
  request.final_target->exprs = pg::as<List>(pg::call(copyObjectImpl, request.final_target->exprs));
  request.having = pg::as<List>(pg::call(copyObjectImpl, request.having));
  std::vector<Aggref*> aggregates = aggregates_of(request);
  DistinctAggregates& distinct = request.distinct.emplace(rewrite_distinct_aggregates(aggregates));
  distinct.clauses = pg::call(list_copy, request.clauses);
  distinct.groups = request.grouping.groups;

  Index reference = 0;
  for (const TargetEntry* entry : pg::elements<TargetEntry>(root->processed_tlist))
    reference = std::max(reference, entry->ressortgroupref);
  for (Expr* key : distinct.further_keys) {
    if (IsA(key, Const) || pg::call(list_member, request.partial_target->exprs, key)) continue;
    add_key(root, request, key, clause_for_key(key, ++reference));
    pg::call(add_column_to_pathtarget, request.input_target, key, reference);
  }
  if (request.clauses == NIL) throw Declined{kConstantKeys};
  // PostgreSQL takes columns to be correlated, which would be a costly mistake for counted values.
  const double pairs =
      distinct.groups * estimate_groups(root, input,
                                        pg::call(list_copy_tail, request.partial_target->exprs,
                                                 list_length(distinct.clauses)))
                            .groups;
  count_groups(root, input, request);
  request.grouping.groups =
      std::max(request.grouping.groups, combinations_among(pairs, input->rows));
  request.has_aggregates = !distinct.counts.empty();
  if (!request.has_aggregates) aggregates.clear();
  return aggregates;
}

// Gives the inputs of min and max their room, and declines if they would make too many groups.
void plan_extremes(PlannerInfo* root, const RelOptInfo* input, GroupRequest& request) {
  List* keys = NIL;
  bool has_hidden_keys = false;
  for (GroupOutput& output : request.grouping.outputs) {
    Expr* key = output.expression;
    if (IsA(key, Aggref)) {
      const auto* aggregate = pg::as<Aggref>(key);
      if (aggregate->args == NIL) continue;
      key = pg::as<TargetEntry>(linitial(aggregate->args))->expr;
      output.text_words = text_words_for(root, key);
      if (!groups_by_input(aggregate, output.text_words)) continue;
      has_hidden_keys = true;
    }
    keys = pg::call(lappend, keys, key);
  }
  if (!has_hidden_keys) return;
  request.hidden_groups =
      std::max(0.0, estimate_groups(root, input, keys).groups - request.grouping.groups);
  if (request.hidden_groups > std::max(kFewHiddenGroups, input->rows / kRowsPerHiddenGroup))
    throw Declined{"min or max would have to return too many distinct values for comparison"};
  request.grouping.groups += request.hidden_groups;
}

}  // namespace

GroupRequest request_for_aggregates(PlannerInfo* root, const RelOptInfo* input,
                                    const RelOptInfo* output, const GroupPathExtraData* extra) {
  if (root->parse->groupingSets != NIL) throw Declined{"grouping sets are not offloaded"};
  GroupRequest request = request_for_keys(root, input, pg::group_clauses(root));
  if (request.clauses == NIL && root->parse->groupClause != NIL) throw Declined{kConstantKeys};
  request.final_target = output->reltarget;
  request.having = pg::as<List>(extra->havingQual);
  request.has_aggregates = true;
  std::vector<Aggref*> aggregates = aggregates_of(request);
  if (std::ranges::any_of(aggregates, [](const Aggref* one) { return one->aggdistinct != NIL; })) {
    aggregates = group_by_distinct_arguments(root, input, request);
  } else if (root->hasNonPartialAggs || root->hasNonSerialAggs) {
    throw Declined{"an aggregate has ORDER BY, or cannot be computed in parts"};
  }
  for (const Aggref* aggregate : aggregates) add_aggregate(request, aggregate);
  if (request.grouping.outputs.empty()) throw Declined{"the query uses no key and no aggregate"};
  plan_extremes(root, input, request);
  return request;
}

GroupRequest request_for_distinct(PlannerInfo* root, const RelOptInfo* input) {
  if (root->parse->hasDistinctOn) throw Declined{"DISTINCT ON is not offloaded"};
  GroupRequest request = request_for_keys(root, input, pg::distinct_clauses(root));
  if (request.clauses == NIL) throw Declined{kConstantKeys};
  request.final_target = input->reltarget;
  aggregates_of(request);  // There are none, but it declines what is not a key.
  return request;
}

}  // namespace offload
