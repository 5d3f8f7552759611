#include "lowering/limb_sums.h"

#include "lowering/functions/numeric.h"

namespace offload {
namespace {

constexpr Type kProduct{"wide_product"};
constexpr int kLimbBits = 32;
constexpr int kLongLimbs = 2;
constexpr int kMantissaLimbs = 3;

std::vector<size_t> limbs_of(SinkBuilder& sink, std::string_view function, NodeId value, int count,
                             Traits traits) {
  Graph& graph = sink.graph();
  std::vector<size_t> limbs(count);
  for (int index = 0; index < count; ++index)
    limbs[index] = sink.sum(graph.call(function, kInteger, {value, graph.literal(index)}, traits));
  return limbs;
}

ProductSum product_limbs(SinkBuilder& sink, NodeId left, NodeId right, int count) {
  const NodeId product = sink.graph().call("mantissa_product", kProduct, {left, right});
  return {limbs_of(sink, "product_limb", product, count, kTotal)};
}

}  // namespace

Scaled LimbSum::read(const GroupRow& row) const {
  Wide total = 0;
  for (size_t index = 0; index < limbs.size(); ++index)
    total += Wide{row.sum(limbs[index])} << kLimbBits * index;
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
