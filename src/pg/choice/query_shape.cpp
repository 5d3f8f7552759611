#include "pg/choice/query_shape.h"

#include <xxhash.h>

#include <cmath>

#include "pg/choice/least_time.h"
#include "pg/compat/nodes.h"
#include "pg/compat/settings.h"
#include "pg/compat/versions.h"
#include "pg/nodes/demand.h"

extern "C" {
#include <access/transam.h>
#include <parser/parsetree.h>
#include <utils/datum.h>
#include <utils/fmgroids.h>
}

namespace offload {
namespace {

constexpr size_t kMostHashedBytes = 4096;

uint64_t mixed(uint64_t hash, uint64_t word) {
  return XXH3_64bits_withSeed(&word, sizeof word, hash);
}

// Raises PostgreSQL's errors.
uint64_t with_value(uint64_t hash, NullableDatum value, int length, bool by_value) {
  if (value.isnull || by_value) return mixed(hash, value.isnull ? ~hash : value.value);
  return XXH3_64bits_withSeed(DatumGetPointer(value.value),
                              std::min(kMostHashedBytes, datumGetSize(value.value, false, length)),
                              hash);
}

// Returns whether a node's first row takes nearly as long as its last.
bool reads_everything(const ::Plan* plan) { return plan->startup_cost >= 0.9 * plan->total_cost; }

class ShapeFinder {
 public:
  explicit ShapeFinder(const PlannedStmt* statement) : statement_(statement) {}

  void add(uint64_t word) { shape.hash = mixed(shape.hash, word); }

  void add_node(const ::Plan* plan) {
    add(nodeTag(plan));
    if (pg::is_table_scan(plan))
      add(rt_fetch(pg::as<::Scan>(plan)->scanrelid, statement_->rtable)->relid);
    add_expressions(plan->targetlist);
    add_expressions(plan->qual);
    switch (nodeTag(plan)) {
      case T_IndexScan:
        return add_index(pg::as<IndexScan>(plan)->indexid, pg::as<IndexScan>(plan)->indexqual);
      case T_IndexOnlyScan:
        return add_index(pg::as<IndexOnlyScan>(plan)->indexid,
                         pg::as<IndexOnlyScan>(plan)->indexqual);
      case T_BitmapIndexScan:
        return add_index(pg::as<BitmapIndexScan>(plan)->indexid,
                         pg::as<BitmapIndexScan>(plan)->indexqual);
      case T_NestLoop:
      case T_MergeJoin: reads_whole_tables = false; [[fallthrough]];
      case T_HashJoin:
        add(pg::as<::Join>(plan)->jointype);
        return add_expressions(pg::as<::Join>(plan)->joinqual);
      case T_Limit:
        reads_whole_tables = reads_whole_tables && reads_everything(plan);
        add_expressions(pg::as<Limit>(plan)->limitOffset);
        return add_expressions(pg::as<Limit>(plan)->limitCount);
      case T_Result:
        reads_whole_tables = reads_whole_tables && pg::as<Result>(plan)->resconstantqual == nullptr;
        return add_expressions(pg::as<Result>(plan)->resconstantqual);
      case T_FunctionScan:
        reads_whole_tables = false;
        return add_expressions(pg::as<FunctionScan>(plan)->functions);
      case T_Gather: return add(pg::as<Gather>(plan)->num_workers);
      case T_GatherMerge: return add(pg::as<GatherMerge>(plan)->num_workers);
      case T_Append:
      case T_MergeAppend:
        shape.is_pruned_later =
            shape.is_pruned_later || pg::pruning_of(statement_, plan) != nullptr;
        return;
      case T_SeqScan:
      case T_SubqueryScan:
      case T_CteScan: return;
      default: reads_whole_tables = reads_whole_tables && !pg::is_scan(plan);
    }
  }

  QueryShape shape{.facts = {.values = 1}};
  bool reads_whole_tables = true;
  bool has_other_values = false;

 private:
  void add_index(Oid index, const List* conditions) {
    reads_whole_tables = false;
    add(index);
    add_expressions(conditions);
  }

  void add_expressions(const void* expressions) {
    pg::call(visit, pg::as<Node>(expressions), this);
  }

  // Raises PostgreSQL's errors.
  static bool visit(Node* node, void* closure) {
    if (node == nullptr) return false;
    auto& self = *static_cast<ShapeFinder*>(closure);
    if (!IsA(node, List)) self.add(nodeTag(node));
    if (IsA(node, Var)) self.add(pg::as<Var>(node)->varattno);
    if (IsA(node, Const)) {
      const auto* constant = pg::as<Const>(node);
      self.shape.facts.values =
          with_value(self.shape.facts.values, {constant->constvalue, constant->constisnull},
                     constant->constlen, constant->constbyval);
    }
    if (IsA(node, Param) && pg::as<Param>(node)->paramkind == PARAM_EXTERN)
      self.shape.parameters =
          list_append_unique_int(self.shape.parameters, pg::as<Param>(node)->paramid);
    check_functions_in_node(node, add_function, closure);
    return pg::walk_children(node, visit, closure);
  }

  // Row security often finds its tenant in a setting, or through a function of the user's.
  static bool add_function(Oid function, void* closure) {
    auto& self = *static_cast<ShapeFinder*>(closure);
    self.add(function);
    self.has_other_values =
        self.has_other_values || function == F_CURRENT_SETTING_TEXT ||
        function == F_CURRENT_SETTING_TEXT_BOOL ||
        (function >= FirstNormalObjectId && func_volatile(function) != PROVOLATILE_IMMUTABLE);
    return false;
  }

  const PlannedStmt* statement_;
};

}  // namespace

QueryShape shape_of(const PlannedStmt* statement, TableSizes tables, bool is_cursor) {
  ShapeFinder finder(statement);
  pg::for_each_plan(statement, [&](const ::Plan* plan) { finder.add_node(plan); });
  const Cost cost = statement->planTree->total_cost;
  finder.add(std::ilogb(1 + cost));
  finder.add(std::ilogb(1 + tables.pages));
  finder.add(std::lround(4 * tables.all_visible_pages / std::max(1.0, tables.pages)));
  finder.add(statement->jitFlags);
  finder.add(is_cursor);
  finder.add(std::hash<std::string>()(settings::that_affect_offload()));

  QueryShape shape = finder.shape;
  shape.facts.estimate_ns = nanoseconds_of(cost);
  shape.facts.is_predictable =
      finder.reads_whole_tables && cost < disable_cost && !shape.is_pruned_later &&
      (!is_cursor || reads_everything(statement->planTree)) && statement->subplans == NIL;
  if (!shape.facts.is_predictable && cost < disable_cost) {
    const LeastTime least = least_time_of(statement, is_cursor);
    shape.facts.least_ns = least.scans_ns;
    // With parameters or other values that are not constants, the planner has had to guess.
    if (!finder.has_other_values && shape.parameters == NIL)
      shape.facts.lookups_ns = least.lookups_ns;
  }
  if (finder.has_other_values) shape.facts.values = 0;
  return shape;
}

uint64_t with_parameters(uint64_t constants, const List* numbers, ParamListInfo values) {
  if (constants == 0 || numbers == NIL) return constants;
  return pg::call([&]() -> uint64_t {
    for (int index = 0; index < list_length(numbers); ++index) {
      const int number = list_nth_int(numbers, index);
      if (values == nullptr || number > values->numParams) return 0;
      ParamExternData fetched;
      const ParamExternData* parameter = values->paramFetch != nullptr
                                             ? values->paramFetch(values, number, true, &fetched)
                                             : &values->params[number - 1];
      if (parameter->ptype == InvalidOid) return 0;
      int16 length = 0;
      bool by_value = false;
      get_typlenbyval(parameter->ptype, &length, &by_value);
      constants = with_value(constants, {parameter->value, parameter->isnull}, length, by_value);
    }
    return constants;
  });
}

}  // namespace offload
