#include "executor/top_node.h"

#include "executor/aggregate_node.h"
#include "executor/explain.h"
#include "executor/scan.h"
#include "lowering/hoisting.h"

extern "C" {
#include <executor/executor.h>
#include <utils/ruleutils.h>
}

namespace offload {
namespace {

constexpr int kNumbersPerColumn = 3;

std::vector<SortColumn> sort_columns(const CustomScan* node) {
  std::vector<SortColumn> columns;
  const List* numbers = node->custom_private;
  for (int at = 1; at < list_length(numbers); at += kNumbersPerColumn)
    columns.push_back({list_nth_int(numbers, at), list_nth_int(numbers, at + 1) != 0,
                       list_nth_int(numbers, at + 2) != 0});
  return columns;
}

std::vector<SortKey> sort_keys(const CustomScan* node, const std::function<Expr*(int)>& output) {
  std::vector<SortKey> keys;
  for (const auto& [column, descending, nulls_first] : sort_columns(node))
    keys.push_back({column < 0 ? nullptr : output(column), descending, nulls_first});
  return keys;
}

class TopNode final : public UpperNode, Consumer {
 public:
  TopNode(CustomScanState* state, int flags)
      : UpperNode(state, flags), columns_(sort_columns(plan())) {
    if (IsA(child_, AggState))
      groups_ = dynamic_cast<AggregateNode*>(UpperNode::of(outerPlanState(child_)));
    attach_to_scans(child_, *this);
    state->ss.ps.resultopsfixed = false;
  }

  TupleTableSlot* next_row() override {
    if (!count_) {
      count_ = wanted_rows();
      // Without a threshold, a sink is only a slower way to return every row.
      if (groups_ == nullptr && is_attached_ != (*count_ != 0)) {
        is_attached_ = !is_attached_;
        for_each_scan(child_, [&](Scan& scan, const Route& route) {
          is_attached_ ? scan.attach({this, route}) : scan.detach(this);
        });
      }
    }
    // Without its device, the scan returns every row.
    stands_aside_ = state_->ss.ps.ps_ProjInfo == nullptr;
    return pull(child_);
  }

  void rescan() override {
    count_.reset();
    // A hash table that never spilled would be read again, and it has only the old first groups.
    if (groups_ != nullptr) castNode(AggState, child_)->hash_ever_spilled = true;
    UpperNode::rescan();
  }

  void explain(List* ancestors, ExplainState* output) override {
    explain_devices_under(child_, output);
    List* keys = NIL;
    for (const auto& [column, descending, nulls_first] : columns_) {
      if (column < 0) break;
      const char* key =
          deparse(list_nth_node(TargetEntry, plan()->scan.plan.targetlist, column)->expr,
                  &plan()->scan.plan, ancestors, output);
      const char* nulls = nulls_first == descending ? ""
                          : nulls_first             ? " NULLS FIRST"
                                                    : " NULLS LAST";
      keys = pg::call(lappend, keys,
                      pg::call(psprintf, "%s%s%s", key, descending ? " DESC" : "", nulls));
    }
    pg::call(ExplainPropertyList, "Top Key", keys, output);
  }

 private:
  [[nodiscard]] Kind kind() const override { return Kind::Top; }

  void lower(Lowering& lowering, const Route& route) override {
    order_ =
        groups_ != nullptr
            ? measure_groups(lowering, groups_->outputs(),
                             sort_keys(plan(), [&](int column) { return group_output(column); }))
            : lower_ranking(lowering, row_sort_keys(plan(), route));
    order_.keeps_ties = order_.keeps_ties || linitial_int(plan()->custom_private) != 0;
  }

  // The final step's keys are columns of OffloadAgg, and so is each of its aggregates' one
  // argument.
  [[nodiscard]] Expr* group_output(int column) const {
    Expr* shown = list_nth_node(TargetEntry, child_->plan->targetlist, column)->expr;
    if (IsA(shown, Aggref)) shown = linitial_node(TargetEntry, pg::as<Aggref>(shown)->args)->expr;
    return IsA(shown, Var) ? groups_->outputs().at(pg::as<Var>(shown)->varattno - 1).expression
                           : nullptr;
  }

  void describe(OpenScan& request) const override {
    request.top = order_;
    request.top.count = count_.value_or(0);
  }

  // 0 for all. The Limit above has evaluated the same expressions, and raised any error.
  [[nodiscard]] uint32_t wanted_rows() const {
    int64_t total = 0;
    for (Expr* term : pg::elements<Expr>(plan()->custom_exprs)) {
      if (!is_argument(term)) return 0;
      bool is_null = false;
      const int64_t rows = pg::call([&] {
        ExprContext* context = state_->ss.ps.ps_ExprContext;
        MemoryContext before = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        const Datum value = ExecEvalExpr(ExecInitExpr(term, nullptr), context, &is_null);
        MemoryContextSwitchTo(before);
        return is_null ? 0 : DatumGetInt64(value);
      });
      if ((is_null && term == linitial(plan()->custom_exprs)) || rows < 0 ||
          rows > kMaxTopRows - total)
        return 0;
      total += rows;
    }
    return total;
  }

  std::vector<SortColumn> columns_;
  AggregateNode* groups_ = nullptr;
  bool is_attached_ = true;
  std::optional<uint32_t> count_;
  TopOrder order_;
};

}  // namespace

List* top_private_data(const std::vector<SortColumn>& columns, bool with_ties) {
  List* numbers = pg::call(lappend_int, NIL, with_ties ? 1 : 0);
  for (const SortColumn& key : columns) {
    for (const int number : {key.column, key.descending ? 1 : 0, key.nulls_first ? 1 : 0})
      numbers = pg::call(lappend_int, numbers, number);
  }
  return numbers;
}

std::vector<SortKey> row_sort_keys(const CustomScan* node, const Route& route) {
  return sort_keys(node, [&](int column) { return route.output(column); });
}

const CustomScanMethods kTopPlanMethods{kTopNodeName,
                                        UpperNode::create_state<TopNode, kTopNodeName>};

}  // namespace offload
