// A join's clauses, as the planner has them and as a kernel is to evaluate them.
#pragma once

#include <deque>

#include "lowering/joined_table.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct PlannedJoin {
  JoinType type;
  RelOptInfo* inner;
  RelOptInfo* joined;
  List* clauses;  // RestrictInfos
  List* keys;     // those among them that can be hashed
  bool inner_is_unique;
};

// Empty unless an equality can be hashed.
List* find_keys(List* clauses, JoinType type, const RelOptInfo* outer, const RelOptInfo* inner,
                Relids joined);

// How many nodes the clauses take in a kernel. Each clause is looked at once in a query, apart from
// the others and from the tables around it. Throws Declined.
size_t check_clauses(PlannerInfo* root, const PlannedJoin& join);

// Lowers expressions as they will be in a finished plan, where an inner side's columns are those of
// a joined_table().
class JoinedTerms {
 public:
  // The joins are in the order of the pipeline.
  explicit JoinedTerms(std::vector<const PlannedJoin*> joins);

  // The clauses' expressions, in the order that lower() wants them.
  [[nodiscard]] std::vector<Expr*> clause_expressions() const;
  // `expressions` are those, and then others, which it returns in the new terms.
  std::vector<Expr*> lower(Lowering& lowering, const std::vector<Expr*>& expressions);

 private:
  std::vector<const PlannedJoin*> joins_;
  std::deque<JoinedTable> tables_;
};

}  // namespace offload
