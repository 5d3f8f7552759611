#include "pg/lower/functions/text.h"

#include "pg/lower/functions/like.h"
#include "pg/lower/hoisting.h"
#include "pg/sources/text_reader.h"

namespace offload {
namespace {

NodeId text_column(Lowering& lowering, const Var& variable) {
  return lowering.column(text_source(variable.varattno), kText);
}

NodeId text_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kText, [](Datum value, ArgumentWriter& out) {
    const std::string_view bytes = pg::bytes_of(value);
    if (bytes.size() > kMaxTextArgumentBytes) return out.set_unsure();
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

NodeId by_characters(Lowering& lowering, const Call& call) {
  std::vector<Expr*> arguments = call.arguments;
  arguments.push_back(lowering.stand_in(utf8_flag(lowering), BOOLOID));
  return call_kernel(lowering, {call.function, arguments, call.collation});
}

template <Rule LowerCall>
NodeId deterministic(Lowering& lowering, const Call& call) {
  require_deterministic(call.collation);
  return LowerCall(lowering, call);
}

NodeId unpadded_length(Lowering& lowering, const Call& call) {
  return lowering.graph().call(call.function.kernel, kInteger,
                               {unpad(lowering, call), utf8_flag(lowering)});
}

// Only a negative length is an error. Without that risk, cheaper conditions may run first.
NodeId substring(Lowering& lowering, const Call& call) {
  Function function = call.function;
  const std::optional<Datum> length = constant_value(call.arguments[2]);
  if (length && DatumGetInt32(*length) >= 0) function.traits = kDoubts;
  return by_characters(lowering, {function, call.arguments, call.collation});
}

// In the encodings that utf8_flag declines, a separator's bytes may straddle two characters.
NodeId split_part(Lowering& lowering, const Call& call) {
  utf8_flag(lowering);
  return call_kernel(lowering, call);
}

// `cast` holds the arguments of a cast to varchar(n) or char(n): value, typmod, is_explicit.
NodeId cut_to_typmod(Lowering& lowering, const std::vector<Expr*>& cast) {
  const std::optional<Datum> typmod = constant_value(cast[1]);
  const std::optional<Datum> is_explicit = constant_value(cast[2]);
  if (!typmod || DatumGetInt32(*typmod) < VARHDRSZ || !is_explicit || !DatumGetBool(*is_explicit)) {
    throw Declined{"it limits the length of a text other than by a cast"};
  }
  const NodeId length = lowering.argument(cast[1], kInteger, [](Datum value, ArgumentWriter& out) {
    out.set_words(DatumGetInt32(value) - VARHDRSZ);
  });
  return lowering.graph().call("text_left", kText,
                               {lower_plain(lowering, cast[0]), length, utf8_flag(lowering)});
}

NodeId truncate(Lowering& lowering, const Call& call) {
  return cut_to_typmod(lowering, call.arguments);
}

template <LetterCase Wanted>
NodeId to_case(Lowering& lowering, const Call& call) {
  return change_case(lowering, lower_plain(lowering, call.arguments[0]), Wanted, call.collation);
}

}  // namespace

NodeId change_case(Lowering& lowering, NodeId text, LetterCase wanted, Oid collation) {
  Graph& graph = lowering.graph();
  if (has_ascii_case(collation)) {
    const NodeId letter = graph.literal(first_changed_letter(wanted));
    return graph.call("text_flip_case", kText, {text, letter}, kDoubts);
  }
  require_utf8();
  const NodeId map = lowering.argument(nullptr, kTable, [=](Datum, ArgumentWriter& out) {
    out.set_bytes(std::as_bytes(std::span(case_map(wanted, collation))));
  });
  return graph.call("text_map_case", kText, {text, map}, kDoubts);
}

bool may_have_case_map(const Graph& graph, NodeId text) {
  const Operation& node = graph[text];
  return node.function == "text_map_case" || std::ranges::any_of(node.inputs, [&](NodeId input) {
           return graph.type(input) == kText && may_have_case_map(graph, input);
         });
}

// A view cannot add spaces, so a cast to char(n) is available only here, where they do not count.
NodeId lower_unpadded(Lowering& lowering, Expr* expression) {
  const auto* call = pg::as<FuncExpr>(without_relabelling(expression));
  const bool is_cast =
      IsA(call, FuncExpr) && call->funcid == F_BPCHAR_BPCHAR_INT4_BOOL && !is_argument(expression);
  const NodeId text = is_cast ? cut_to_typmod(lowering, pg::elements<Expr>(call->args))
                              : lower_plain(lowering, expression);
  return lowering.graph().call("text_trim_end", kText, {text});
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
      {F_TEXTLEN, "text_length", kTotal, by_characters},
      {F_LENGTH_TEXT, "text_length", kTotal, by_characters},
      {F_CHAR_LENGTH_TEXT, "text_length", kTotal, by_characters},
      {F_CHARACTER_LENGTH_TEXT, "text_length", kTotal, by_characters},
      {F_LENGTH_BPCHAR, "text_length", kTotal, unpadded_length},
      {F_CHAR_LENGTH_BPCHAR, "text_length", kTotal, unpadded_length},
      {F_CHARACTER_LENGTH_BPCHAR, "text_length", kTotal, unpadded_length},
      {F_OCTET_LENGTH_TEXT, "text_octet_length"},
      {F_OCTET_LENGTH_BPCHAR, "text_octet_length"},
      {F_ASCII, "text_first_code", kTotal, by_characters},
      {F_SUBSTR_TEXT_INT4, "text_substring_from", kTotal, by_characters},
      {F_SUBSTRING_TEXT_INT4, "text_substring_from", kTotal, by_characters},
      {F_SUBSTR_TEXT_INT4_INT4, "text_substring", kRaises, substring},
      {F_SUBSTRING_TEXT_INT4_INT4, "text_substring", kRaises, substring},
      {F_LEFT, "text_left", kTotal, by_characters},
      {F_RIGHT, "text_right", kDoubts, by_characters},
      {F_VARCHAR_VARCHAR_INT4_BOOL, "text_left", kTotal, truncate},
      {F_LTRIM_TEXT, "text_trim_start"},
      {F_RTRIM_TEXT, "text_trim_end"},
      {F_BTRIM_TEXT, "text_trim"},
      {F_LTRIM_TEXT_TEXT, "text_trim_start_of", kDoubts | kRepeats, by_characters},
      {F_RTRIM_TEXT_TEXT, "text_trim_end_of", kDoubts | kRepeats, by_characters},
      {F_BTRIM_TEXT_TEXT, "text_trim_of", kDoubts | kRepeats, by_characters},
      {F_STARTS_WITH, "text_starts_with", kTotal, deterministic<call_kernel>},
      {F_STRPOS, "text_position", kDoubts | kCostly | kRepeats, deterministic<by_characters>},
      {F_POSITION_TEXT_TEXT, "text_position", kDoubts | kCostly | kRepeats,
       deterministic<by_characters>},
      {F_SPLIT_PART, "text_split_part", kRaises | kCostly | kRepeats, deterministic<split_part>},
      {F_LOWER_TEXT, "", kTotal, to_case<LetterCase::Lower>},
      {F_UPPER_TEXT, "", kTotal, to_case<LetterCase::Upper>},
      {F_TEXTLIKE, "", kTotal, lower_like},
      {F_LIKE_TEXT_TEXT, "", kTotal, lower_like},
      {F_BPCHARLIKE, "", kTotal, lower_like},
      {F_TEXTNLIKE, "", kTotal, lower_like, Comparison::NotEqual},
      {F_NOTLIKE_TEXT_TEXT, "", kTotal, lower_like, Comparison::NotEqual},
      {F_BPCHARNLIKE, "", kTotal, lower_like, Comparison::NotEqual},
      {F_TEXTICLIKE, "", kTotal, lower_ilike},
      {F_BPCHARICLIKE, "", kTotal, lower_ilike},
      {F_TEXTICNLIKE, "", kTotal, lower_ilike, Comparison::NotEqual},
      {F_BPCHARICNLIKE, "", kTotal, lower_ilike, Comparison::NotEqual},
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
