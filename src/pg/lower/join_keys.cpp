#include "pg/lower/join_keys.h"

#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/registry.h"

extern "C" {
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {

std::optional<KeyForm> key_form_for(const OpExpr* equality, Type left, Type right) {
  const Oid function = pg::call(get_opcode, equality->opno);
  if (find_function(function) == nullptr) return std::nullopt;
  const auto is_number = [](Type form) { return is_decimal(form) || form == kNumeric; };
  if (is_number(left) && is_number(right))
    return left == right && is_decimal(left) ? KeyForm::Decimal : KeyForm::Numeric;
  if (left != right) return std::nullopt;
  if (left == kInteger) return KeyForm::Integer;
  if (left == kBoolean) return KeyForm::Boolean;
  if (left == kFloat) return KeyForm::Float;
  if (left == kText) return function == F_BPCHAREQ ? KeyForm::Padded : KeyForm::Text;
  return function == F_UUID_EQ ? std::optional(KeyForm::Uuid) : std::nullopt;
}

NodeId lower_key_word(Lowering& lowering, Expr* value, KeyForm form) {
  Graph& graph = lowering.graph();
  switch (form) {
    case KeyForm::Integer: return lowering.lower_as(value, kInteger);
    case KeyForm::Boolean:
      return graph.call("bool_to_long", kInteger, {lowering.lower_as(value, kBoolean)});
    case KeyForm::Float:
      return graph.call("float_rank", kInteger, {lowering.lower_as(value, kFloat)});
    case KeyForm::Decimal: return graph.call("long_of_field", kInteger, {lowering.lower(value)});
    case KeyForm::Numeric:
      return graph.call("numeric_join_key", kInteger, {widen(graph, lowering.lower(value))});
    case KeyForm::Text:
      return graph.call("text_join_key", kInteger, {lowering.lower_as(value, kText)}, kDoubts);
    case KeyForm::Padded:
      return graph.call("text_join_key", kInteger, {lower_unpadded(lowering, value)}, kDoubts);
    default: return graph.call("uuid_join_key", kInteger, {lowering.lower(value)});
  }
}

}  // namespace offload
