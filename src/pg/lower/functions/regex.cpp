#include "pg/lower/functions/regex_nfa.h"
#include "pg/lower/functions/regex_table.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/hoisting.h"

namespace offload {
namespace {

constexpr const char* kRegexFunction = "regex_search";

NodeId pattern_argument(Lowering& lowering, Expr* pattern, int flags, Oid collation) {
  if (!is_argument(pattern)) {
    throw Declined{"its regular expression may differ from row to row",
                   "Use a constant or a parameter as the pattern."};
  }
  const std::optional<Datum> constant = constant_value(pattern);
  // Declines now what would otherwise make every row a recheck.
  if (constant) regex_table(*constant, flags, collation);
  const auto encode = [flags, collation](Datum value, ArgumentWriter& out) {
    try {
      out.set_bytes(regex_table(value, flags, collation));
    } catch (const Declined&) {
      out.set_unsure();
    }
  };
  return lowering.argument(pattern, kTable, encode, constant ? kTotal : kRaises);
}

// A char(n) value is searched with its padding.
NodeId search(Lowering& lowering, const Call& call, int flags) {
  require_utf8();
  require_deterministic(call.collation);
  Graph& graph = lowering.graph();
  const NodeId subject = lowering.lower_as(call.arguments[0], kText);
  const NodeId pattern = pattern_argument(lowering, call.arguments[1], flags, call.collation);
  const Traits screening = graph[subject].op == Op::Column ? kScreened : kTotal;
  const NodeId found = graph.call(call.function.kernel, kBoolean, {subject, pattern},
                                  call.function.traits | screening);
  return call.function.comparison == Comparison::NotEqual ? graph.negate(found) : found;
}

NodeId search_keeping_case(Lowering& lowering, const Call& call) {
  return search(lowering, call, regex_flags(false));
}

NodeId search_ignoring_case(Lowering& lowering, const Call& call) {
  return search(lowering, call, regex_flags(true));
}

NodeId search_with_flags(Lowering& lowering, const Call& call) {
  const std::optional<Datum> letters = constant_value(call.arguments[2]);
  if (!letters) throw Declined{"the flags of its regular expression are not a constant"};
  return search(lowering, call, regex_flags_of_letters(pg::bytes_of(*letters)));
}

}  // namespace

// SIMILAR TO arrives as ~ on the result of similar_to_escape, which the host computes.
Family regex_family() {
  constexpr Traits kSearch = kDoubts | kCostly;
  constexpr Comparison kNegated = Comparison::NotEqual;
  Family family{"Regular expressions"};
  family.functions = {
      {F_TEXTREGEXEQ, kRegexFunction, kSearch, search_keeping_case},
      {F_TEXTREGEXNE, kRegexFunction, kSearch, search_keeping_case, kNegated},
      {F_TEXTICREGEXEQ, kRegexFunction, kSearch, search_ignoring_case},
      {F_TEXTICREGEXNE, kRegexFunction, kSearch, search_ignoring_case, kNegated},
      {F_BPCHARREGEXEQ, kRegexFunction, kSearch, search_keeping_case},
      {F_BPCHARREGEXNE, kRegexFunction, kSearch, search_keeping_case, kNegated},
      {F_BPCHARICREGEXEQ, kRegexFunction, kSearch, search_ignoring_case},
      {F_BPCHARICREGEXNE, kRegexFunction, kSearch, search_ignoring_case, kNegated},
      {F_REGEXP_LIKE_TEXT_TEXT, kRegexFunction, kSearch, search_keeping_case},
      {F_REGEXP_LIKE_TEXT_TEXT_TEXT, kRegexFunction, kSearch, search_with_flags},
  };
  return family;
}

}  // namespace offload
