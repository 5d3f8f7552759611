// Imports the nodes that group rows: Agg, Group and Unique.
#include <algorithm>

#include "pg/import/importer.h"
#include "pg/import/ordered_aggregates.h"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <catalog/pg_operator_d.h>
#include <utils/array.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// A jsonb value is grouped by its kind and its text, and is shown from one of the group's rows.
void add_json_keys(Expr* value, std::vector<GroupKey>& keys) {
  Expr* no_path = pg::as<Expr>(pg::call([] {
    return makeConst(TEXTARRAYOID, -1, DEFAULT_COLLATION_OID, -1,
                     PointerGetDatum(construct_empty_array(TEXTOID)), false, false);
  }));
  keys.push_back({pg::make_call(F_JSONB_TYPEOF, TEXTOID, {value}, C_COLLATION_OID),
                  TextEqualOperator, C_COLLATION_OID});
  keys.push_back(
      {pg::make_call(F_JSONB_EXTRACT_PATH_TEXT, TEXTOID, {value, no_path}, C_COLLATION_OID),
       TextEqualOperator, C_COLLATION_OID, true});
}

bool is_json_key(Oid equality) { return pg::call(get_opcode, equality) == F_JSONB_EQ; }

// The aggregate that has the same values, whichever step of a parallel plan it was.
Aggref* whole_aggregate(const Aggref* outer, const Aggref* with_inputs) {
  check_ordered_aggregate(outer);
  auto* whole = pg::make_node<Aggref>(T_Aggref);
  *whole = *with_inputs;
  whole->aggtype = outer->aggtype;
  whole->aggsplit = AGGSPLIT_SIMPLE;
  return whole;
}

}  // namespace

// A partial step does nothing, and leaves its aggregates for the final step to find.
Imported Importer::import_aggregate(Agg* plan) {
  if (plan->groupingSets != NIL) return import_grouping_sets(plan);
  if (DO_AGGSPLIT_SKIPFINAL(plan->aggsplit))
    return pass_through(&plan->plan, import(plan->plan.lefttree));
  return import_grouping(&plan->plan,
                         {plan->numCols, plan->grpColIdx, plan->grpOperators, plan->grpCollations},
                         plan->aggstrategy == AGG_SORTED);
}

std::map<const Expr*, size_t> Importer::collect_aggregates(const ::Plan* plan, Imported& input,
                                                           std::vector<Aggref*>& aggregates) {
  std::map<const Expr*, size_t> positions;
  const auto add = [&](Expr* part) -> Expr* {
    Aggref* written = IsA(part, Aggref) ? pg::as<Aggref>(part) : as_element_aggregate(part);
    if (written == nullptr) return nullptr;
    const Expr* found = translate(require_stable(&written->xpr), {&input}, input.op);
    if (DO_AGGSPLIT_COMBINE(written->aggsplit))
      found = linitial_node(TargetEntry, pg::as<Aggref>(found)->args)->expr;
    if (!IsA(found, Aggref)) throw Declined{"each partition is aggregated by itself"};
    Aggref* whole = whole_aggregate(written, pg::as<Aggref>(found));
    const auto same = std::ranges::find_if(aggregates, [&](const Aggref* earlier) {
      return pg::is_equal(&earlier->xpr, &whole->xpr);
    });
    positions[part] = same - aggregates.begin();
    if (same == aggregates.end()) aggregates.push_back(whole);
    return part;
  };
  for (const TargetEntry* entry : pg::elements<TargetEntry>(plan->targetlist))
    pg::transform(entry->expr, add);
  for (Expr* condition : pg::elements<Expr>(plan->qual)) pg::transform(condition, add);
  return positions;
}

Imported Importer::import_grouping(::Plan* plan, KeyColumns columns, bool is_sorted) {
  Imported input = import(plan->lefttree);
  current_ = plan;
  Imported original = input;
  GroupOperator group{.passes_input = true};
  std::vector<Expr*> json_keys;
  for (const GroupKey& key : keys_of(columns, input)) {
    if (is_json_key(key.equality)) {
      add_json_keys(json_keys.emplace_back(key.expression), group.keys);
    } else {
      group.keys.push_back(key);
    }
  }

  const std::map<const Expr*, size_t> positions = collect_aggregates(plan, input, group.aggregates);
  // Only a grouping finds jsonb's 1 and 1.0 equal, and ordered aggregates need windows and joins
  // too.
  if (!json_keys.empty() && (std::ranges::any_of(group.aggregates, picks_rows) ||
                             std::ranges::any_of(group.aggregates, collects_rows)))
    throw Declined{"it has an ordered aggregate and a key of type jsonb"};
  // The further keys of DISTINCT ON's order choose among equal keys that are written differently.
  const auto has_spellings = [](const GroupKey& key) {
    return key.is_json_text || key.collation != pg::collation_of(key.expression) ||
           key.equality != identity_operator(key.expression);
  };
  if (IsA(plan, Unique) && request_.facts.has_distinct_on &&
      std::ranges::any_of(group.keys, has_spellings))
    return import_distinct_on(pg::as<Unique>(plan), std::move(original));
  // If the planner has found every key to be constant, there is still no group without rows.
  const bool is_plain = IsA(plan, Agg) && pg::as<Agg>(plan)->aggstrategy == AGG_PLAIN;
  if (group.keys.empty() && !is_plain)
    group.keys.push_back({pg::make_boolean(true), BooleanEqualOperator, InvalidOid});

  // The workers of a parallel plan remove duplicates first, which need not be done twice.
  const auto* earlier = input.op->as<GroupOperator>();
  if (earlier != nullptr && earlier->aggregates.empty() && group.aggregates.empty() &&
      input.op->filters.empty()) {
    const auto undo = [&](Expr*& expression) {
      expression = pg::transform(expression, [&](Expr* part) {
        const bool is_key = IsA(part, Var) && pg::as<Var>(part)->varno == input.op->id;
        return is_key ? pool_.definition_of(pg::as<Var>(part)) : nullptr;
      });
    };
    const auto is_column = [](const GroupKey& key) { return IsA(key.expression, Var); };
    if (earlier->keys.size() == group.keys.size() && std::ranges::all_of(group.keys, is_column)) {
      for (GroupKey& key : group.keys) undo(key.expression);
      std::ranges::for_each(input.outputs, undo);
      for (size_t key = 0; input.order && key < input.order->size(); ++key)
        undo((*input.order)[key].expression);
      input.op = input.op->inputs.front();
    }
  }
  const Operator* op = pool_.make(group, {input.op}, plan);

  // Whatever else is read from the input has one value in each group.
  const auto key_column = [&](Expr* part) -> Expr* {
    for (size_t key = 0; key < group.keys.size() && !IsA(part, Const); ++key) {
      Expr* value = group.keys[key].expression;
      if (pg::is_equal(part, value) || pg::is_equal(part, pg::without_relabelling(value)))
        return pg::make_variable(op->id, key + 1, part);
    }
    return nullptr;
  };
  Imported keyed{op};
  for (Expr* output : input.outputs) keyed.outputs.push_back(pg::transform(output, key_column));
  Imported grouped =
      finish(plan,
             {.outer = &keyed,
              .computed = [&](Expr* part) -> Expr* {
                if (IsA(part, GroupingFunc))
                  return pg::make_call(F_INT4_INT8, {pg::make_bigint(0)});
                if (!positions.contains(part)) return nullptr;
                return pg::make_variable(op->id,
                                         GroupOperator::kFirstAggregate + positions.at(part), part);
              }},
             op);

  // A column of the input can have several values in a group under DISTINCT ON, and where
  // PostgreSQL computes a key f(x) again from any x of the group, as it does if the key has a
  // subquery or a semi join has been made of the grouping.
  bool is_read_through = !json_keys.empty();
  std::vector<Expr*> read = grouped.outputs;
  read.insert(read.end(), grouped.op->filters.begin(), grouped.op->filters.end());
  for (Expr* output : read) {
    const auto is_json = [&](Expr* key) { return pg::is_equal(key, output); };
    if (std::ranges::any_of(json_keys, is_json)) continue;
    for (const Var* column : pg::variables_in(output)) {
      if (!input.op->provides(column->varno)) continue;
      is_read_through = true;
      if (IsA(plan, Unique) && request_.facts.has_distinct_on)
        return import_distinct_on(pg::as<Unique>(plan), std::move(original));
      for (const GroupKey& key : group.keys) {
        if (json_keys.empty() && pg::any_node(key.expression, [&](Node* part) {
              return pg::is_equal(pg::as<Expr>(part), &column->xpr);
            }))
          throw Declined{"it reads a column of which only a function is a key"};
      }
    }
  }

  if (is_read_through) pool_.note_read_through(op->id);
  if (!is_sorted) return grouped;
  grouped.order = input.order;
  for (size_t key = 0; grouped.order && key < grouped.order->size(); ++key) {
    Expr*& sorted = (*grouped.order)[key].expression;
    if (key >= group.keys.size()) {
      grouped.order->resize(key);
    } else if ((sorted = key_column(sorted)) == nullptr) {
      grouped.order.reset();
    }
  }
  return grouped;
}

}  // namespace offload
