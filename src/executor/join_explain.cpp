#include "executor/join_explain.h"

#include "executor/scan.h"
#include "executor/upper_node.h"

extern "C" {
#include <nodes/makefuncs.h>
}

namespace offload {
namespace {

void show_clauses(const char* label, List* clauses, HashJoin* join, List* ancestors,
                  ExplainState* output) {
  if (clauses == NIL) return;
  pg::call(ExplainPropertyText, label,
           deparse(pg::call(make_ands_explicit, clauses), &join->join.plan, ancestors, output),
           output);
}

void show_counts(const InnerSide& side, size_t number, PlanState* child, ExplainState* output) {
  uint64_t rows_in = 0;
  uint64_t rows_out = 0;
  for_each_scan(child, [&](Scan& scan, const Route&) {
    rows_in += scan.counters().joined(2 * number);
    rows_out += scan.counters().joined(2 * number + 1);
  });
  pg::call(ExplainPropertyUInteger, "Rows In", nullptr, rows_in, output);
  pg::call(ExplainPropertyUInteger, "Rows Out", nullptr, rows_out, output);
  if (side.obstacle() != nullptr) {
    pg::call(ExplainPropertyText, "Joined on Host", side.obstacle(), output);
  } else if (side.state().id != 0) {
    pg::call(ExplainPropertyUInteger, "Table Rows", nullptr, side.state().rows, output);
    pg::call(ExplainPropertyText, "Table Index", side.state().is_dense ? "direct" : "hash", output);
  }
}

}  // namespace

void explain_joins(const std::deque<InnerSide>& sides, PlanState* child, List* ancestors,
                   ExplainState* output) {
  static constexpr std::array kKinds{"Inner", "Left", "Semi", "Anti"};
  const int indent = output->format == EXPLAIN_FORMAT_TEXT ? 1 : 0;
  pg::call(ExplainOpenGroup, "Joins", "Joins", false, output);
  for (size_t number = 0; number < sides.size(); ++number) {
    auto* join = pg::as<HashJoin>(sides[number].join()->js.ps.plan);
    pg::call(ExplainOpenGroup, "Join", nullptr, true, output);
    pg::call(ExplainPropertyText, "Join Type",
             kKinds.at(static_cast<size_t>(join_kind_of(join->join.jointype))), output);
    output->indent += indent;
    show_clauses("Join Cond", join->hashclauses, join, ancestors, output);
    show_clauses("Join Filter", join->join.joinqual, join, ancestors, output);
    show_clauses("Filter", join->join.plan.qual, join, ancestors, output);
    if (output->analyze) show_counts(sides[number], number, child, output);
    output->indent -= indent;
    pg::call(ExplainCloseGroup, "Join", nullptr, true, output);
  }
  pg::call(ExplainCloseGroup, "Joins", "Joins", false, output);
}

}  // namespace offload
