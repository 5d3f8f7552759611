#include "pg/lower/unsupported.h"

#include <algorithm>

#include "pg/lower/hoisting.h"

extern "C" {
#include <catalog/pg_proc.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
}

namespace offload {
namespace {

constexpr const char* kSeparate =
    "Put what the device supports in conditions of their own, joined by AND.";

const char* type_name(Expr* expression) {
  return pg::call(format_type_be, pg::type_of(expression));
}

}  // namespace

Declined unsupported_form(Expr* expression) {
  switch (nodeTag(expression)) {
    case T_SubPlan:
    case T_AlternativeSubPlan:
      return {"it has a subquery that PostgreSQL consults for each row",
              "If the subquery does not depend on the row, write IN as = ANY (ARRAY(SELECT ...)), "
              "and NOT IN as <> ALL (ARRAY(SELECT ...))."};
    case T_CoerceViaIO:
      return {format_text("it casts {} to {} through text",
                          type_name(pg::as<CoerceViaIO>(expression)->arg), type_name(expression)),
              "Compare the value in its own type."};
    case T_CoerceToDomain:
      return {format_text("it casts to domain {}, which has constraints", type_name(expression)),
              "Cast to the domain's base type."};
    case T_SubscriptingRef: return {"it has a subscript", kSeparate};
    case T_FieldSelect: return {"it takes a field of a composite value", kSeparate};
    case T_RowExpr:
    case T_ConvertRowtypeExpr: return {"it builds a row", "Compare the columns one by one."};
    case T_ArrayExpr:
    case T_ArrayCoerceExpr: return {"it builds an array", kSeparate};
    case T_XmlExpr: return {"it has an XML expression", kSeparate};
    case T_PlaceHolderVar: return {"it uses a value that a subquery computes below an outer join"};
    default: return {"it has a kind of expression that the device does not support", kSeparate};
  }
}

Declined unsupported_function(Oid function, const std::vector<Expr*>& arguments) {
  const std::string name = pg::call(format_procedure, function);
  if (pg::call(func_volatile, function) == PROVOLATILE_VOLATILE) {
    return {format_text("function {} is volatile", name)};
  }
  if (std::ranges::all_of(arguments, [](Expr* argument) { return is_argument(argument); })) {
    return {format_text("function {} cannot be computed ahead of the scan", name),
            "Wrap the call in a subquery, as in (SELECT f()), which runs once."};
  }
  return {format_text("function {} is not available on the device", name), kSeparate};
}

}  // namespace offload
