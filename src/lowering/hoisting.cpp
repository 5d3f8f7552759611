#include "lowering/hoisting.h"

#include <algorithm>

#include "lowering/lowering.h"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/pg_language.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// The stable functions that run queries or users' code take or return something else: an OID,
// XML, a record or a domain.
bool is_plain_type(Oid type) {
  if (const Oid element = pg::call(get_element_type, type); element != InvalidOid) type = element;
  switch (type) {
    case BOOLOID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case FLOAT4OID:
    case FLOAT8OID:
    case NUMERICOID:
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
    case NAMEOID:
    case BYTEAOID:
    case DATEOID:
    case TIMEOID:
    case TIMETZOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
    case INTERVALOID:
    case UUIDOID:
    case JSONOID:
    case JSONBOID: return true;
    default: return pg::call(type_is_enum, type);
  }
}

bool is_not_plain_builtin(Oid function, void* /*context*/) {
  if (function >= FirstGenbkiObjectId) return true;
  HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (tuple == nullptr) return true;
  const auto* entry = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  const bool is_plain =
      entry->prolang == INTERNALlanguageId && entry->provolatile != PROVOLATILE_VOLATILE;
  ReleaseSysCache(tuple);
  return !is_plain;
}

bool has_plain_type(Node* node) {
  const Oid type = pg::type_of(pg::as<Expr>(node));
  // A domain's value is harmless. Only making one runs its constraints.
  const bool is_given = IsA(node, Const) || IsA(node, Param) || IsA(node, Var);
  return is_plain_type(is_given ? pg::call(getBaseType, type) : type);
}

// What may stand at the leaves, beside constants and parameters.
struct Leaves {
  bool columns = false;
  bool case_subject = false;
};

bool is_hoistable(Node* node, Leaves leaves) {
  switch (nodeTag(node)) {
    case T_Var: return leaves.columns;
    case T_Const:
    case T_SQLValueFunction: return true;
    case T_Param:
      return pg::as<Param>(node)->paramkind == PARAM_EXTERN ||
             pg::as<Param>(node)->paramkind == PARAM_EXEC;
    case T_CaseTestExpr: return leaves.case_subject;
    case T_CaseExpr: {
      const auto* choice = pg::as<CaseExpr>(node);
      const std::vector<Node*> parts = pg::children(node);
      return std::ranges::all_of(parts, [&](Node* part) {
        const bool follows_subject = choice->arg != nullptr && part != parts.front();
        return is_hoistable(part, {leaves.columns, leaves.case_subject || follows_subject});
      });
    }
    case T_ArrayCoerceExpr: {
      const auto* cast = pg::as<ArrayCoerceExpr>(node);
      return is_hoistable(pg::as<Node>(cast->arg), leaves) &&
             is_hoistable(pg::as<Node>(cast->elemexpr), {leaves.columns, true});
    }
    case T_FuncExpr:
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
    case T_ScalarArrayOpExpr:
    case T_CoerceViaIO:
    case T_MinMaxExpr: {
      const std::vector<Node*> inputs = pg::children(node);
      return std::ranges::all_of(inputs,
                                 [&](Node* input) { return is_hoistable(input, leaves); }) &&
             std::ranges::all_of(inputs, has_plain_type) && has_plain_type(node) &&
             !pg::call(check_functions_in_node, node, is_not_plain_builtin, nullptr);
    }
    case T_SubscriptingRef:
      if (!leaves.columns || !is_plain_type(pg::as<SubscriptingRef>(node)->refcontainertype))
        return false;
      break;
    case T_BoolExpr:
    case T_CoalesceExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_RelabelType:
    case T_ArrayExpr: break;
    default: return false;
  }
  return std::ranges::all_of(pg::children(node),
                             [&](Node* child) { return is_hoistable(child, leaves); });
}

}  // namespace

bool is_argument(Expr* expression) { return is_hoistable(pg::as<Node>(expression), {}); }

bool is_plain_builtin(Expr* expression) {
  return is_hoistable(pg::as<Node>(expression), {.columns = true});
}

bool can_fail(Expr* expression) {
  expression = without_relabelling(expression);
  if (IsA(expression, ArrayExpr) && !pg::as<ArrayExpr>(expression)->multidims)
    return std::ranges::any_of(pg::elements<Expr>(pg::as<ArrayExpr>(expression)->elements),
                               can_fail);
  // An executor parameter may be a subquery that has not run yet.
  return !IsA(expression, Const) &&
         !(IsA(expression, Param) && pg::as<Param>(expression)->paramkind == PARAM_EXTERN);
}

}  // namespace offload
