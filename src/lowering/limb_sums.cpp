#include "lowering/limb_sums.h"

#include <set>

#include "lowering/functions/numeric.h"
#include "lowering/functions/numeric_forms.h"

namespace offload {
namespace {

constexpr Type kProduct{"wide_product"};
constexpr int kLimbBits = 32;
constexpr int kLongLimbs = 2;
constexpr int kMantissaLimbs = 3;

// Returns false unless the value is a choice between decimals.
bool find_scales(const Graph& graph, NodeId value, std::set<int>& scales) {
  const Operation& node = graph[value];
  if (node.op == Op::Choose)
    return find_scales(graph, node.inputs[1], scales) && find_scales(graph, node.inputs[2], scales);
  if (node.function == "numeric_of_decimal") scales.insert(graph.type(node.inputs[0]).scale);
  return node.op == Op::Null || node.function == "numeric_of_decimal";
}

// The same choice, between what `change` makes of each decimal.
NodeId choose_again(Graph& graph, NodeId value, Type type,
                    const std::function<NodeId(NodeId)>& change) {
  const Operation node = graph[value];
  if (node.op != Op::Choose) return node.op == Op::Null ? graph.null(type) : change(node.inputs[0]);
  const NodeId then = choose_again(graph, node.inputs[1], type, change);
  return graph.choose(node.inputs[0], then, choose_again(graph, node.inputs[2], type, change));
}

ProductSum product_limbs(SinkBuilder& sink, NodeId left, NodeId right, int count) {
  const NodeId product = sink.graph().call("mantissa_product", kProduct, {left, right});
  return {limbs_of(sink, "product_limb", product, count, kTotal)};
}

}  // namespace

std::vector<size_t> limbs_of(SinkBuilder& sink, std::string_view function, NodeId value, int count,
                             Traits traits) {
  Graph& graph = sink.graph();
  std::vector<size_t> limbs(count);
  for (int index = 0; index < count; ++index)
    limbs[index] = sink.sum(graph.call(function, kInteger, {value, graph.literal(index)}, traits));
  return limbs;
}

Scaled LimbSum::read(const GroupRow& row) const {
  Wide total = 0;
  for (size_t index = 0; index < limbs.size(); ++index)
    total += Wide{row.sum(limbs[index])} << kLimbBits * index;
  if (largest_scale) {
    const int seen = std::min<int>(scale, row.maximum(*largest_scale));
    for (int zeros = scale - seen; zeros > 0; --zeros) total /= 10;
    return {total, seen};
  }
  return {total, scale_key ? static_cast<int>(row.key(*scale_key)) : scale};
}

Int256 ProductSum::read(const GroupRow& row) const {
  Int256 total;
  for (size_t index = limbs.size(); index-- > 0;)
    total = total * Int256(Wide{1} << kLimbBits) + Int256(row.sum(limbs[index]));
  return total;
}

size_t key_by_scale(SinkBuilder& sink, NodeId value) {
  return sink.key(sink.graph().call("numeric_word", kInteger, {value, sink.graph().literal(0)}));
}

LimbSum exact_sum(SinkBuilder& sink, NodeId input) {
  Graph& graph = sink.graph();
  if (graph.type(input) == kInteger || is_decimal(graph.type(input))) {
    return {{sink.sum(graph.call("low_limb", kInteger, {input})),
             sink.sum(graph.call("high_limb", kInteger, {input}))},
            graph.type(input).scale};
  }
  const NodeId wide = widen(graph, input);
  return {limbs_of(sink, "numeric_limb", wide, kMantissaLimbs, kDoubts), 0,
          key_by_scale(sink, wide)};
}

LimbSum quickest_sum(SinkBuilder& sink, NodeId input) {
  Graph& graph = sink.graph();
  std::set<int> scales;
  if (graph.type(input) != kNumeric || !find_scales(graph, input, scales) || scales.empty() ||
      !can_raise_scale(decimal_type(*scales.begin()), *scales.rbegin()))
    return exact_sum(sink, input);
  const int top = *scales.rbegin();
  const NodeId raised = choose_again(graph, input, decimal_type(top),
                                     [&](NodeId value) { return raise_scale(graph, value, top); });
  LimbSum sum = exact_sum(sink, raised);
  sum.largest_scale = sink.maximum(choose_again(graph, input, kInteger, [&](NodeId value) {
    return graph.choose(graph.is_null(value), graph.null(kInteger),
                        graph.literal(graph.type(value).scale));
  }));
  return sum;
}

ProductSum product_sum(SinkBuilder& sink, NodeId left, NodeId right) {
  return product_limbs(sink, left, right, 2 * kMantissaLimbs);
}

ProductSum square_sum(SinkBuilder& sink, NodeId input, bool is_narrow) {
  Graph& graph = sink.graph();
  if (is_narrow) return {limbs_of(sink, "square_limb", input, kLongLimbs, kDoubts)};
  if (graph.type(input) == kInteger) input = as_decimal(graph, input);
  const NodeId wide = widen(graph, input);
  return is_decimal(graph.type(input)) ? product_limbs(sink, wide, wide, 2 * kLongLimbs)
                                       : product_sum(sink, wide, wide);
}

}  // namespace offload
