// What the reader of a plan's node needs of it, which a node of ours in its place must give too.
#pragma once

#include <set>

#include "pg/lower/plan/plan_lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct PlanReader {
  ReaderNeeds needs;
  double share = 1;          // the share of the rows that the reader is expected to take
  bool needs_marks = false;  // the reader marks and restores, as a merge join does its inner side
};

// If a subquery in FROM has ORDER BY, any reader may rely on the order that it gets.
PlanReader reader_of_query(const PlannerInfo* root, const ::Plan* top, bool has_sorted_subquery);
PlanReader reader_of_child(const ::Plan* parent, const ::Plan* child, const PlanReader& of_parent,
                           bool has_sorted_subquery);

// Returns whether the node is of a kind that a subtree may start with.
bool may_be_root(const ::Plan* plan, const PlanReader& reader);
// Returns what stock would take for as much as the reader wants.
Cost cost_for_reader(const ::Plan* plan, const PlanReader& reader);
// Returns the plan_ids of the CTEs that the plan reads.
std::set<int> ctes_read_by(const ::Plan* plan);
// After a concurrent update, the executor runs a subtree that reads marked rows again for a single
// row.
bool reads_marked_rows(const PlannedStmt* statement, const ::Plan* plan);

std::vector<::Plan**> places_of_children(::Plan* plan);

}  // namespace offload
