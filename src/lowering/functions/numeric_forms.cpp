#include "heap/numeric_format.h"
#include "lowering/functions/numeric.h"

namespace offload {

NodeId as_decimal(Graph& graph, NodeId integer, int scale) {
  return graph.call("as_decimal", decimal_type(scale), {integer});
}

NodeId widen(Graph& graph, NodeId value) {
  const Type type = graph.type(value);
  if (type == kNumeric) return value;
  if (!is_decimal(type)) {
    throw Declined{"it needs the last digits of a function that devices only approximate",
                   "Compare the function's result directly, or round it first."};
  }
  return graph.call("numeric_of_decimal", kNumeric, {value, graph.literal(type.scale)});
}

std::optional<int64_t> decimal_code(Datum value, int scale) {
  const Mantissa mantissa = StoredNumeric(pg::bytes_of(value)).at_scale(scale);
  const auto code = static_cast<int64_t>(mantissa.whole);
  if (code != mantissa.whole || mantissa.fraction != 0) return std::nullopt;
  return code;
}

}  // namespace offload
