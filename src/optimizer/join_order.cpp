#include "optimizer/join_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <tuple>

namespace offload {
namespace {

// The costs below are for each row, in probes of an index that stays in the cache.
constexpr double kBuildCost = 6;
constexpr double kGroupCost = 5;
constexpr double kOutputCost = 1;
constexpr double kCachedRows = 1 << 15;
constexpr double kMissCost = 0.25;  // the added cost for each doubling past kCachedRows

// The weight of what a plan would cost without any conditions.
constexpr double kUnfilteredWeight = 0.01;
constexpr double kOtherSelectivity = 1.0 / 3;
// Every order is tried for this many inputs.
constexpr size_t kMaxExhaustiveInputs = 10;

struct Plan {
  JoinTree::Node node;
  double cost = 0;
  bool is_connected = true;  // the plan's last join has a condition
};

bool is_within(InputSet inner, InputSet outer) { return (inner & ~outer) == 0; }

double probe_cost(double built_rows) {
  return 1 + kMissCost * std::log2(std::max(1.0, built_rows / kCachedRows));
}

class JoinOrderSearch {
 public:
  explicit JoinOrderSearch(const JoinGraph& graph) : graph_(graph) {
    for (size_t index = 0; index < graph.inputs.size(); ++index) {
      plans_.push_back({{InputSet{1} << index, graph.inputs[index].rows}});
      if (graph.inputs[index].kind == JoinKind::Inner) inner_ |= InputSet{1} << index;
    }
  }

  JoinTree search() {
    std::optional<size_t> root;
    if (graph_.inputs.size() <= kMaxExhaustiveInputs) root = try_every_order();
    JoinTree tree;
    for (size_t index = 0; index < graph_.inputs.size(); ++index)
      tree.nodes.push_back(plans_[index].node);
    copy_to(tree, root ? *root : join_greedily());
    return tree;
  }

 private:
  // Finds nothing if a cross join is needed.
  std::optional<size_t> try_every_order() {
    const size_t count = graph_.inputs.size();
    std::vector<std::optional<size_t>> best(size_t{1} << count);
    for (size_t index = 0; index < count; ++index) best[size_t{1} << index] = index;
    for (InputSet inputs = 1; inputs < best.size(); ++inputs) {
      std::optional<Plan> cheapest;
      for (InputSet probe = (inputs - 1) & inputs; probe != 0; probe = (probe - 1) & inputs) {
        if (!best[probe] || !best[inputs - probe]) continue;
        const std::optional<Plan> plan = join(*best[probe], *best[inputs - probe]);
        if (plan && plan->is_connected && (!cheapest || plan->cost < cheapest->cost))
          cheapest = plan;
      }
      if (cheapest) best[inputs] = keep(*cheapest);
    }
    return best.back();
  }

  // Takes the join with the smallest result first, the cheaper way round.
  size_t join_greedily() {
    std::vector<size_t> parts(graph_.inputs.size());
    for (size_t index = 0; index < parts.size(); ++index) parts[index] = index;
    const auto rank = [](const Plan& plan) {
      return std::tuple(!plan.is_connected, weighed(plan.node.rows), plan.cost);
    };
    while (parts.size() > 1) {
      std::optional<Plan> next;
      for (const size_t probe : parts) {
        for (const size_t build : parts) {
          const std::optional<Plan> plan = probe == build ? std::nullopt : join(probe, build);
          if (plan && (!next || rank(*plan) < rank(*next))) next = plan;
        }
      }
      if (!next) throw std::logic_error("the joins have no valid order");
      std::erase(parts, next->node.build);
      *std::ranges::find(parts, next->node.probe) = keep(*next);
    }
    return parts.front();
  }

  static double weighed(RowCount count) {
    return count.expected + kUnfilteredWeight * count.unfiltered;
  }

  size_t keep(const Plan& plan) {
    plans_.push_back(plan);
    return plans_.size() - 1;
  }

  size_t copy_to(JoinTree& tree, size_t plan) const {
    if (plan < graph_.inputs.size()) return plan;
    JoinTree::Node node = plans_[plan].node;
    node.probe = copy_to(tree, node.probe);
    node.build = copy_to(tree, node.build);
    tree.nodes.push_back(node);
    return tree.nodes.size() - 1;
  }

  [[nodiscard]] std::optional<Plan> join(size_t probe, size_t build) const {
    const InputSet left = plans_[probe].node.inputs;
    const InputSet right = plans_[build].node.inputs;
    const bool is_directed = (right & inner_) == 0;
    if ((left & inner_) == 0 || (is_directed && !is_within(graph_.inputs[build].needs, left)))
      return std::nullopt;

    Plan plan{{.inputs = left | right, .probe = probe, .build = build}};
    const RowCount key_values = key_values_between(left, right);
    double selectivity = 1;
    for (const InputSet needs : graph_.other_conditions) {
      if (is_within(needs, left | right) && !is_within(needs, left) && !is_within(needs, right))
        selectivity *= kOtherSelectivity;
    }
    plan.is_connected = is_directed || key_values.expected > 0 || selectivity < 1;

    RowCount direct{};
    RowCount reduced{};
    for (double RowCount::*view : {&RowCount::expected, &RowCount::unfiltered}) {
      const double probed = plans_[probe].node.rows.*view;
      const double built = plans_[build].node.rows.*view;
      const bool is_filtered = view == &RowCount::expected;
      double rows = 0;
      if (is_directed) {
        const JoinInput& input = graph_.inputs[build];
        const double matches = built / std::max(1.0, input.key_values);
        rows = probed * directed_rows(input.kind, matches, is_filtered);
        if (is_filtered && key_values.expected > 0) rows *= kOtherSelectivity;

        const double grouped = input.grouped_rows.*view;
        const double preparing = built * kBuildCost + grouped * kGroupCost;
        const double probing = probed * (probe_cost(built) + std::max(0.0, matches - 1) / 2);
        const double kept = std::min(1.0, probed / std::max(1.0, input.key_values));
        direct.*view = preparing + probing;
        reduced.*view = probed * kBuildCost + std::max(built, grouped) * probe_cost(probed) +
                        kept * preparing + probing;
      } else {
        rows = probed * built / std::max(1.0, key_values.*view);
        direct.*view = built * kBuildCost + probed * probe_cost(built) + rows * kOutputCost;
      }
      plan.node.rows.*view = std::max(1.0, is_filtered ? rows * selectivity : rows);
    }
    plan.node.reduces_build =
        is_directed && graph_.inputs[build].is_reducible && weighed(reduced) < weighed(direct);
    plan.cost = plans_[probe].cost + plans_[build].cost +
                weighed(plan.node.reduces_build ? reduced : direct);
    return plan;
  }

  // Returns the rows that come out for each that goes in.
  static double directed_rows(JoinKind kind, double matches, bool is_filtered) {
    if (kind == JoinKind::Left) return std::max(1.0, matches);
    if (kind == JoinKind::Semi && is_filtered) return std::min(1.0, matches);
    return kind == JoinKind::Anti && is_filtered ? 1 - std::min(1.0, matches) / 2 : 1;
  }

  // Returns how many values the keys between the two sides have together, or 0 if there are none.
  // Several keys between the same two inputs are taken to be a foreign key, which has no more
  // values than the smaller has rows. Any other key after the first is a condition that may remove
  // nothing.
  [[nodiscard]] RowCount key_values_between(InputSet left, InputSet right) const {
    links_.clear();
    for (const EqualityClass& equal : graph_.classes) {
      double on_left = INFINITY;
      double on_right = INFINITY;
      for (const auto& [inputs, count] : equal.members) {
        if (is_within(inputs, left)) on_left = std::min(on_left, count);
        if (is_within(inputs, right)) on_right = std::min(on_right, count);
      }
      if (!std::isinf(on_left) && !std::isinf(on_right))
        links_.emplace_back(std::max({1.0, on_left, on_right}), inputs_of(equal));
    }
    if (links_.empty()) return {0, 0};

    std::ranges::sort(links_, std::greater());
    const auto [most, first_inputs] = links_.front();
    RowCount product{most, most};
    for (const auto& [values, inputs] : std::span(links_).subspan(1)) {
      const InputSet shared = inputs & first_inputs & (left | right);
      if ((shared & left) == 0 || (shared & right) == 0) {
        product.expected *= values;
        continue;
      }
      const double factor = std::clamp(fewest_rows(shared) / product.unfiltered, 1.0, values);
      product = {product.expected * factor, product.unfiltered * factor};
    }
    return product;
  }

  static InputSet inputs_of(const EqualityClass& equal) {
    InputSet inputs = 0;
    for (const EqualityClass::Member& member : equal.members) inputs |= member.inputs;
    return inputs;
  }

  [[nodiscard]] double fewest_rows(InputSet inputs) const {
    double rows = INFINITY;
    for (; inputs != 0; inputs &= inputs - 1)
      rows = std::min(rows, graph_.inputs[std::countr_zero(inputs)].rows.unfiltered);
    return rows;
  }

  const JoinGraph& graph_;
  InputSet inner_ = 0;
  std::vector<Plan> plans_;
  // Scratch space, which is a member only to keep its memory.
  mutable std::vector<std::pair<double, InputSet>> links_;
};

}  // namespace

JoinTree order_joins(const JoinGraph& graph) { return JoinOrderSearch(graph).search(); }

}  // namespace offload
