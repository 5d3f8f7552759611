// What our nodes that have a child and no table of their own have in common.
#pragma once

#include <functional>

#include "executor/consumer.h"
#include "postgres/memory.h"

extern "C" {
#include <commands/explain.h>
#include <nodes/extensible.h>
}

namespace offload {

class Scan;

// As it is, it passes its child's rows on.
class UpperNode {
 public:
  UpperNode(CustomScanState* state, int flags);
  virtual ~UpperNode() = default;

  // Returns the child's columns in any kind of slot, or null at the end.
  virtual TupleTableSlot* next_row() { return pull(child_); }
  virtual void rescan();
  virtual void end();
  virtual void explain(List* /*ancestors*/, ExplainState* /*output*/) {}

  // For a node that is aware of parallelism. The leader prepares the memory for each run. It is
  // gone, and null, by the time that EXPLAIN describes the run.
  [[nodiscard]] virtual size_t shared_bytes() const { return 0; }
  virtual void prepare_shared(void* /*memory*/) {}
  virtual void use_shared(void* /*memory*/) {}

  [[nodiscard]] PlanState* child() const { return child_; }
  [[nodiscard]] bool stands_aside() const { return stands_aside_; }

  // Null for any other kind of node.
  static UpperNode* of(PlanState* state);
  // The next row, or null.
  static TupleTableSlot* pull(PlanState* from);

  template <typename Derived, const char* const& Name>
  static Node* create_state(CustomScan* /*plan*/) {
    return create(Name, [](CustomScanState* state, int flags) -> UpperNode* {
      return pg::make_owned_by_context<Derived>(state, flags);
    });
  }

 protected:
  [[nodiscard]] CustomScan* plan() const { return pg::as<CustomScan>(state_->ss.ps.plan); }

  CustomScanState* state_;
  PlanState* child_;
  // Until a rescan, the child's slots go up as they are, without next_row(). Only for a node that
  // does not project, and whose parent takes any kind of slot.
  bool stands_aside_ = false;

 private:
  using Maker = UpperNode* (*)(CustomScanState*, int);
  static Node* create(const char* name, Maker make);
};

// Visits the OffloadScans whose rows a node passes up or probes with: not those of subqueries or of
// a join's inner side. The route starts at `top`.
void for_each_scan(PlanState* top, const std::function<void(Scan&, const Route&)>& visit);

void attach_to_scans(PlanState* child, Consumer& consumer);

}  // namespace offload
