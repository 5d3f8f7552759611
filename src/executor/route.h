#pragma once

#include <vector>

#include "postgres/nodes.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

// The plan nodes through which one scan's rows reach a node above it. A finished plan's expressions
// name the columns of the node below, and this traces them back to the scan's.
class Route {
 public:
  void push(const Plan* plan) { plans_.push_back(plan); }
  void pop() { plans_.pop_back(); }

  // The route on from one of its nodes.
  [[nodiscard]] Route from(const Plan* plan) const;

  // For an expression that the first node evaluates, such as an entry of its target list. A column
  // of a hash join's inner side becomes one of joined_table(n), counting joins from the scan up.
  [[nodiscard]] Expr* resolve(const Expr* expression) const;
  [[nodiscard]] Expr* output(int column) const;

 private:
  std::vector<const Plan*> plans_;
};

}  // namespace offload
