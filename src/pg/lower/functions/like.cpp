#include "pg/lower/functions/like.h"

#include <string>

#include "pg/lower/functions/text.h"
#include "pg/lower/functions/text_screen.h"
#include "pg/lower/hoisting.h"

namespace offload {
namespace {

constexpr uint8_t kLetterCaseBit = 0x20;

// No server encoding has an ASCII byte within another character, so bytes can be taken one by one.
struct Pattern {
  explicit Pattern(std::string_view written) : source(written) {
    for (size_t at = 0; at < source.size(); ++at) {
      if (source[at] == '%') {
        if (pieces.size() == 1 || !pieces.back().empty()) pieces.emplace_back();
      } else if (source[at] == '\\' && at + 1 == source.size()) {
        ends_in_escape = true;
      } else {
        has_underscore = has_underscore || source[at] == '_';
        pieces.back() += source[source[at] == '\\' ? ++at : at];
      }
    }
  }

  // Returns whether the pattern asks for a whole text or its start, which needs no knowledge of
  // characters.
  [[nodiscard]] bool is_prefix() const {
    return !has_underscore && (pieces.size() == 1 || (pieces.size() == 2 && pieces[1].empty()));
  }

  // Returns the table that text_like_prepared reads: the number of pieces, or 0 if they are not the
  // whole story; where the source and each piece start, and the last one ends; and then their
  // bytes.
  [[nodiscard]] std::string prepared() const {
    std::vector<uint32_t> header{has_underscore ? 0 : static_cast<uint32_t>(pieces.size())};
    const size_t header_bytes = (pieces.size() + 3) * sizeof(uint32_t);
    std::string bytes(source);
    header.push_back(header_bytes);
    for (const std::string& piece : pieces) {
      header.push_back(header_bytes + bytes.size());
      bytes += piece;
    }
    header.push_back(header_bytes + bytes.size());
    return std::string(reinterpret_cast<const char*>(header.data()), header_bytes) + bytes;
  }

  // Returns what a stored text must have if it matches, as it is or after lower(). The outer pieces
  // are tested faster where they must lie.
  [[nodiscard]] std::vector<Needle> needles(bool is_lowered) const {
    std::vector<Needle> found;
    for (size_t piece = 1; piece + 1 < pieces.size(); ++piece) {
      found.emplace_back();
      for (const uint8_t byte : pieces[piece]) {
        // lower() makes an i of U+0130 and a k of U+212A, and no other ASCII letter of anything
        // else.
        if ((has_underscore && byte == '_') ||
            (is_lowered && (byte >= 0x80 || byte == 'i' || byte == 'k'))) {
          found.emplace_back();
        } else {
          found.back().push_back({byte, is_lowered ? kLetterCaseBit : uint8_t{0}});
        }
      }
    }
    return found;
  }

  std::string_view source;
  // The pieces between % signs. Only the outer two may be empty.
  std::vector<std::string> pieces{""};
  bool has_underscore = false;
  bool ends_in_escape = false;
};

NodeId match_argument(Lowering& lowering, const Call& call, NodeId subject, bool ignores_case) {
  Expr* expression = call.arguments[1];
  bool may_raise = true;
  bool is_prefix = false;
  if (const std::optional<Datum> constant = constant_value(expression)) {
    const Pattern pattern(pg::bytes_of(*constant));
    may_raise = pattern.ends_in_escape;
    is_prefix = pattern.is_prefix();
  }
  const NodeId utf8 =
      is_prefix ? lowering.graph().boolean(database_is_utf8()) : utf8_flag(lowering);

  const Graph& graph = lowering.graph();
  const auto* written = pg::as<FuncExpr>(without_relabelling(call.arguments[0]));
  const bool is_lowered =
      graph[subject].op == Op::Call &&
      (ignores_case || (IsA(written, FuncExpr) && written->funcid == F_LOWER_TEXT));
  const NodeId stored = is_lowered ? graph[subject].inputs[0] : subject;
  const Traits screening = graph[stored].op == Op::Column ? kScreened : kTotal;

  const auto encode = [ignores_case, is_lowered, collation = call.collation](Datum value,
                                                                             ArgumentWriter& out) {
    if (ignores_case && pg::bytes_of(value).size() <= kMaxTextArgumentBytes)
      value = pg::call_sql(F_LOWER_TEXT, collation, value);
    const std::string_view source = pg::bytes_of(value);
    if (source.size() > kMaxTextArgumentBytes) return out.set_unsure();
    const Pattern pattern(source);
    if (pattern.ends_in_escape) return out.set_unsure();
    out.set_text(pattern.prepared() + screen_for(pattern.needles(is_lowered)));
  };
  const NodeId prepared =
      lowering.argument(expression, kTable, encode, may_raise ? kRaises : kDoubts);
  return lowering.graph().call("text_like_prepared", kBoolean, {subject, prepared, utf8},
                               kDoubts | kCostly | kRepeats | screening);
}

NodeId match(Lowering& lowering, const Call& call, bool ignores_case) {
  require_deterministic(call.collation);
  const auto operand = [&](Expr* expression) {
    const NodeId text = lowering.lower_as(expression, kText);
    return ignores_case ? change_case(lowering, text, LetterCase::Lower, call.collation) : text;
  };
  Graph& graph = lowering.graph();
  const NodeId subject = operand(call.arguments[0]);
  const NodeId matches =
      is_argument(call.arguments[1])
          ? match_argument(lowering, call, subject, ignores_case)
          : graph.call("text_like", kBoolean,
                       {subject, operand(call.arguments[1]), utf8_flag(lowering)},
                       kRaises | kCostly | kRepeats);
  return call.function.comparison == Comparison::NotEqual ? graph.negate(matches) : matches;
}

}  // namespace

NodeId lower_like(Lowering& lowering, const Call& call) { return match(lowering, call, false); }

NodeId lower_ilike(Lowering& lowering, const Call& call) { return match(lowering, call, true); }

}  // namespace offload
