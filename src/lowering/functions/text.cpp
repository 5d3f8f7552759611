#include "lowering/functions/text.h"

#include "heap/text_reader.h"

namespace offload {
namespace {

NodeId text_column(Lowering& lowering, const Var& variable) {
  return lowering.column(text_source(variable.varattno), kText);
}

NodeId text_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kText, [](Datum value, ArgumentWriter& out) {
    const std::string_view bytes = pg::bytes_of(value);
    if (bytes.size() > kMaxTextBytes) return out.set_unsure();
    out.set_text(bytes);
  });
}

NodeId lower_plain(Lowering& lowering, Expr* expression) {
  return lowering.lower_as(expression, kText);
}

using OperandRule = NodeId (*)(Lowering&, Expr*);

template <OperandRule LowerOperand>
NodeId compare_bytes(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const std::vector<NodeId> inputs{LowerOperand(lowering, call.arguments[0]),
                                   LowerOperand(lowering, call.arguments[1])};
  switch (call.function.comparison) {
    case Comparison::Equal: return graph.call("text_equal", kBoolean, inputs);
    case Comparison::NotEqual: return graph.negate(graph.call("text_equal", kBoolean, inputs));
    default: {
      const NodeId order = graph.call("text_compare", kInteger, inputs);
      return graph.compare(call.function.comparison, order, graph.literal(0));
    }
  }
}

template <OperandRule LowerOperand>
NodeId compare_collated(Lowering& lowering, const Call& call) {
  const Comparison comparison = call.function.comparison;
  if (comparison == Comparison::Equal || comparison == Comparison::NotEqual) {
    require_deterministic(call.collation);
  } else {
    require_bytewise_order(call.collation);
  }
  return compare_bytes<LowerOperand>(lowering, call);
}

NodeId unpad(Lowering& lowering, const Call& call) {
  return lower_unpadded(lowering, call.arguments[0]);
}

}  // namespace

NodeId lower_unpadded(Lowering& lowering, Expr* expression) {
  return lowering.graph().call("text_trim_end", kText, {lower_plain(lowering, expression)});
}

Family text_family() {
  Family family{"Text"};
  family.types = {
      {TEXTOID, kText, text_column, text_argument},
      {VARCHAROID, kText, text_column, text_argument},
      {BPCHAROID, kText, text_column, text_argument},
  };
  family.functions = {
      {F_TEXT_BPCHAR, "", kTotal, unpad},
      {F_TEXT_PATTERN_LT, "", kTotal, compare_bytes<lower_plain>, Comparison::Less},
      {F_TEXT_PATTERN_LE, "", kTotal, compare_bytes<lower_plain>, Comparison::LessOrEqual},
      {F_TEXT_PATTERN_GT, "", kTotal, compare_bytes<lower_plain>, Comparison::Greater},
      {F_TEXT_PATTERN_GE, "", kTotal, compare_bytes<lower_plain>, Comparison::GreaterOrEqual},
      {F_BPCHAR_PATTERN_LT, "", kTotal, compare_bytes<lower_unpadded>, Comparison::Less},
      {F_BPCHAR_PATTERN_LE, "", kTotal, compare_bytes<lower_unpadded>, Comparison::LessOrEqual},
      {F_BPCHAR_PATTERN_GT, "", kTotal, compare_bytes<lower_unpadded>, Comparison::Greater},
      {F_BPCHAR_PATTERN_GE, "", kTotal, compare_bytes<lower_unpadded>, Comparison::GreaterOrEqual},
  };
  family.add_comparisons(compare_collated<lower_plain>,
                         {F_TEXTEQ, F_TEXTNE, F_TEXT_LT, F_TEXT_LE, F_TEXT_GT, F_TEXT_GE});
  family.add_comparisons(compare_collated<lower_unpadded>,
                         {F_BPCHAREQ, F_BPCHARNE, F_BPCHARLT, F_BPCHARLE, F_BPCHARGT, F_BPCHARGE});
  return family;
}

}  // namespace offload
