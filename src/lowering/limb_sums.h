// Exact sums, as words that each add up 32 bits of every value.
#pragma once

#include "lowering/grouping.h"
#include "lowering/partial_states.h"

namespace offload {

// Adds the sums of what the kernel function gives for the value and each index below `count`.
std::vector<size_t> limbs_of(SinkBuilder& sink, std::string_view function, NodeId value, int count,
                             Traits traits);

struct LimbSum {
  std::vector<size_t> limbs;
  int scale = 0;
  std::optional<size_t> scale_key;
  std::optional<size_t> largest_scale;  // among the values, which were all raised to `scale`

  [[nodiscard]] Scaled read(const GroupRow& row) const;
};

// Of an integer or of either form of numeric. Values of different scales go to different groups,
// which the final step adds up.
LimbSum exact_sum(SinkBuilder& sink, NodeId input);

// The same, but a choice between decimals, such as CASE ... THEN price ELSE 0 END, needs neither
// wide arithmetic nor a hidden key.
LimbSum quickest_sum(SinkBuilder& sink, NodeId input);

// The hidden key that keeps kNumeric values of different scales apart.
size_t key_by_scale(SinkBuilder& sink, NodeId value);

struct ProductSum {
  std::vector<size_t> limbs;

  [[nodiscard]] Int256 read(const GroupRow& row) const;
};

// Of the products of two kNumeric values' mantissas, which must each have an exact_sum too.
ProductSum product_sum(SinkBuilder& sink, NodeId left, NodeId right);

// Of the squares of exact_sum's mantissas. A narrow integer has 32 bits at most.
ProductSum square_sum(SinkBuilder& sink, NodeId input, bool is_narrow);

}  // namespace offload
