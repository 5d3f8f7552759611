// What our hooks note while PostgreSQL plans a statement, for the work on its finished plan.
#pragma once

#include <unordered_map>

#include "common/stopwatch.h"
#include "pg/choice/query_shape.h"
#include "pg/import/statement_facts.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Planning can nest, as when a function is evaluated for an estimate.
class Planning {
 public:
  Planning() : outer_(std::exchange(current_, this)) {}
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  ~Planning() { current_ = outer_; }

  // Returns null if another module has called the planner past our hook.
  static Planning* current() { return current_; }

  void note_relation(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* entry);

  // The functions below are for the finished plan. Its range table has copies of the entries.
  [[nodiscard]] bool has_relations() const { return !relations_.empty(); }
  [[nodiscard]] TableSizes table_sizes() const { return table_sizes_; }
  [[nodiscard]] uint64_t nanoseconds() const { return elapsed_.nanoseconds(); }
  // Throws Declined.
  TableFacts facts_of(const RangeTblEntry* entry);
  [[nodiscard]] PlannerInfo* top_query() const;
  // Returns whether `test` holds for any of the statement's queries.
  [[nodiscard]] bool any_query(const std::function<bool(PlannerInfo*)>& test) const;

 private:
  struct NotedRelation {
    PlannerInfo* root;
    RelOptInfo* relation;
    const RangeTblEntry* entry;
    // The planner changes what the members below follow from when it finishes the plan.
    bool mixes_barrier = false;
    double rows = 0;
    std::vector<std::vector<Expr*>> security_levels;
  };

  static inline Planning* current_ = nullptr;
  Planning* outer_;
  Stopwatch elapsed_;
  TableSizes table_sizes_;
  std::vector<NotedRelation> relations_;
  std::unordered_map<const Alias*, size_t> positions_;
};

}  // namespace offload
