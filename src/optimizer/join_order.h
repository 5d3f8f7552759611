// Chooses the order of joins, and which side of each is built.
//
// Estimates of conditions can be wrong by any factor, but tables' sizes are known. So a plan is
// priced twice, as estimated and as if no condition removed a row, and must not be bad in either.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/join_kind.h"

namespace offload {

// A bit for each input.
using InputSet = uint64_t;
inline constexpr size_t kMaxJoinInputs = 64;

struct RowCount {
  double expected = 1;
  double unfiltered = 1;
};

struct JoinInput {
  RowCount rows;
  // An input of any other kind is the build side of a join of that kind, by itself. The probe side
  // must have the inputs that it `needs`.
  JoinKind kind = JoinKind::Inner;
  InputSet needs = 0;
  // The number of values in the key of an input that is not Inner, or 0 if its join has no
  // equality.
  double key_values = 0;
  // If the input is groups, the number of rows that they are made of.
  RowCount grouped_rows{0, 0};
  // Whether the rows that the probe side has no key for can be dropped before they are grouped.
  bool is_reducible = false;
};

// Expressions that are all equal in the result.
struct EqualityClass {
  struct Member {
    InputSet inputs;
    double values;  // how many values the expression has in its whole table
  };
  std::vector<Member> members;
};

struct JoinGraph {
  std::vector<JoinInput> inputs;
  std::vector<EqualityClass> classes;
  std::vector<InputSet> other_conditions;
};

struct JoinTree {
  struct Node {
    InputSet inputs = 0;
    RowCount rows;
    // `probe` and `build` are positions among the nodes. The inputs come first, and have neither.
    size_t probe = 0;
    size_t build = 0;
    // The probe side is the smaller, so it is built first, to drop the rows of the other that it
    // has no key for.
    bool reduces_build = false;
  };
  std::vector<Node> nodes;  // each node comes after those under it, and the root last
};

JoinTree order_joins(const JoinGraph& graph);

}  // namespace offload
