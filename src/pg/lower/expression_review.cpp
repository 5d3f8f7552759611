#include "pg/lower/expression_review.h"

#include <algorithm>
#include <cmath>

#include "pg/lower/lowering.h"
#include "pg/lower/reviewed_functions.h"

extern "C" {
#include <access/detoast.h>
#include <access/transam.h>
#include <catalog/pg_type.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

constexpr double kPrintedValueBytes = 32;  // the printed size of a value of fixed size
constexpr double kExpansion = 4;
// The digits of a numeric, and of one whose precision is declared.
constexpr double kMostDigits = 131072 + 16383;
constexpr double kMostDeclaredDigits = 2000;
// An element's least size in an array, unless it is cheap to convert.
constexpr double kLeastElementBytes = 4;

enum class Origin : uint8_t { BuiltIn, Enum, Other };

// Types such as records, domains, XML and OIDs lead the functions that take them to users' code.
Origin origin_of(Node* node) {
  Oid type = pg::type_of(pg::as<Expr>(node));
  // A domain's value is harmless. Only making one runs its constraints.
  if (IsA(node, Const) || IsA(node, Param) || IsA(node, Var)) type = pg::call(getBaseType, type);
  // Only an extension can have given the elements an equality.
  if (type == JSONARRAYOID) return Origin::Other;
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
    case INETOID:
    case CIDROID:
    case JSONOID:
    case JSONBOID:
    case UNKNOWNOID: return Origin::BuiltIn;
    default: return pg::call(type_is_enum, type) ? Origin::Enum : Origin::Other;
  }
}

// A type is ordered by its default operator class, which may be an extension's.
bool has_built_in_order(Node* node) {
  const Oid type = pg::type_of(pg::as<Expr>(node));
  if (origin_of(node) == Origin::BuiltIn) return type != JSONOID;
  return pg::call(lookup_type_cache, type, TYPECACHE_CMP_PROC)->cmp_proc == F_ENUM_CMP;
}

bool has_fixed_size(Node* node) {
  const int length = pg::call(get_typlen, pg::type_of(pg::as<Expr>(node)));
  return length > 0 && length != NAMEDATALEN;
}

// A cast through text calls two functions.
std::vector<Oid> functions_of(Node* node) {
  List* functions = NIL;
  const auto add = [](Oid function, void* found) {
    *static_cast<List**>(found) = lappend_oid(*static_cast<List**>(found), function);
    return false;
  };
  pg::call(check_functions_in_node, node, +add, &functions);
  std::vector<Oid> oids(list_length(functions));
  for (size_t index = 0; index < oids.size(); ++index) oids[index] = list_nth_oid(functions, index);
  return oids;
}

// Under a nondeterministic collation a search compares every part of a text.
bool ignores_bytes(Node* call) {
  const Oid collation = pg::call(exprInputCollation, call);
  return collation != InvalidOid && !pg::call(get_collation_isdeterministic, collation);
}

class Reviewer {
 public:
  explicit Reviewer(ReviewedInputs inputs) : inputs_(inputs) {}

  std::optional<ExpressionReview> review(Node* node) {
    return size_of(node, false) ? std::optional(review_) : std::nullopt;
  }

 private:
  // Returns the most bytes that a value of variable length has, or nothing if the node is not
  // trusted.
  using Size = std::optional<double>;

  struct Operands {
    double sum = 0;
    double product = 1;
    double repeats = 1;  // the product of the integer operands
  };

  Size size_of(Node* node, bool has_subject) {
    switch (nodeTag(node)) {
      case T_Const: return size_of_constant(pg::as<Const>(node));
      case T_Var: return inputs_.allows_columns ? Size(inputs_.most_bytes) : std::nullopt;
      case T_CaseTestExpr: return has_subject ? Size(subject_bytes_) : std::nullopt;
      case T_Param: {
        const ParamKind kind = pg::as<Param>(node)->paramkind;
        return kind == PARAM_EXTERN || kind == PARAM_EXEC ? Size(inputs_.most_bytes) : std::nullopt;
      }
      case T_SQLValueFunction: review_.is_pure = false; return NAMEDATALEN;
      case T_CaseExpr:
        if (pg::as<CaseExpr>(node)->arg == nullptr) break;
        [[fallthrough]];
      case T_ArrayCoerceExpr: return size_with_subject(node, has_subject);
      case T_FuncExpr:
      case T_OpExpr:
      case T_DistinctExpr:
      case T_NullIfExpr:
      case T_ScalarArrayOpExpr:
      case T_CoerceViaIO: return size_of_call(node, has_subject);
      case T_MinMaxExpr:
        if (!has_built_in_order(node)) return std::nullopt;
        break;
      case T_RowCompareExpr: {
        // A row comparison calls the comparison functions of its operator families.
        const List* families = pg::as<RowCompareExpr>(node)->opfamilies;
        for (int index = 0; index < list_length(families); ++index) {
          if (list_nth_oid(families, index) >= FirstGenbkiObjectId) return std::nullopt;
        }
        if (!std::ranges::all_of(pg::children(node), has_built_in_order)) return std::nullopt;
        break;
      }
      case T_SubscriptingRef: {
        const auto* subscript = pg::as<SubscriptingRef>(node);
        if (!inputs_.allows_columns || subscript->refassgnexpr != nullptr ||
            origin_of(pg::as<Node>(subscript->refexpr)) == Origin::Other)
          return std::nullopt;
        break;
      }
      case T_BoolExpr:
      case T_CoalesceExpr:
      case T_NullTest:
      case T_BooleanTest:
      case T_RelabelType:
      case T_ArrayExpr: break;
      default: return std::nullopt;
    }
    const std::optional<Operands> operands = measure(pg::children(node), has_subject);
    return operands ? Size(operands->sum) : std::nullopt;
  }

  static double size_of_constant(const Const* constant) {
    if (constant->constisnull || constant->constlen > 0) return NAMEDATALEN;
    if (constant->constlen != -1) return strlen(DatumGetCString(constant->constvalue));
    return pg::call(toast_raw_datum_size, constant->constvalue) - VARHDRSZ;
  }

  // The first child is what the others' CaseTestExpr stands for.
  Size size_with_subject(Node* node, bool has_subject) {
    const std::vector<Node*> parts = pg::children(node);
    const Size subject = size_of(parts.front(), has_subject);
    if (!subject) return std::nullopt;
    const double outer = std::exchange(subject_bytes_, *subject);
    const std::optional<Operands> rest = measure({parts.begin() + 1, parts.end()}, true);
    subject_bytes_ = outer;
    if (!rest) return std::nullopt;
    if (!IsA(node, ArrayCoerceExpr)) return rest->sum;
    // Each element takes at least what an empty one does.
    Reviewer of_element(inputs_);
    of_element.size_of(parts.back(), true);
    const double size = rest->sum + *subject / kLeastElementBytes * of_element.review_.work;
    review_.work = std::max(review_.work, size);
    return size;
  }

  std::optional<Operands> measure(const std::vector<Node*>& nodes, bool has_subject) {
    Operands operands;
    for (Node* node : nodes) {
      const Size size = size_of(node, has_subject);
      if (!size) return std::nullopt;
      const bool is_fixed = has_fixed_size(node);
      operands.sum += is_fixed ? kPrintedValueBytes : *size;
      operands.product *= is_fixed ? 1 : std::max(1.0, *size);
      if (pg::type_of(pg::as<Expr>(node)) != INT4OID) continue;
      const std::optional<Datum> count = constant_value(pg::as<Expr>(node));
      operands.repeats *= count ? std::max(1, DatumGetInt32(*count)) : HUGE_VAL;
    }
    return operands;
  }

  Size size_of_call(Node* call, bool has_subject) {
    std::vector<Node*> values = pg::children(call);
    std::optional<Operands> operands = measure(values, has_subject);
    if (!operands) return std::nullopt;
    values.push_back(call);
    Origin origin = Origin::BuiltIn;
    for (Node* value : values) origin = std::max(origin, origin_of(value));
    if (origin == Origin::Other) return std::nullopt;

    bool takes_enums = false;
    double size = 0;
    for (const Oid oid : functions_of(call)) {
      const std::optional<ReviewedFunction> function = find_reviewed_function(oid);
      if (!function) return std::nullopt;
      takes_enums = takes_enums || function->takes_enums;
      review_.is_pure = review_.is_pure && function->is_pure;
      size = std::max(size, add_work(call, function->growth, *operands));
    }
    // The functions that read and print an enum, or an array of one, cannot be replaced.
    const bool is_trusted = origin == Origin::BuiltIn || takes_enums || IsA(call, CoerceViaIO);
    return is_trusted ? Size(size) : std::nullopt;
  }

  // Returns the size of the call's result.
  double add_work(Node* call, Growth growth, const Operands& operands) {
    double size = operands.sum;
    double work = 0;
    switch (growth) {
      case Growth::Linear: break;
      case Growth::Printing: {
        const bool is_declared = pg::call(exprTypmod, pg::children(call).front()) >= 0;
        size += is_declared ? kMostDeclaredDigits : kMostDigits;
        break;
      }
      case Growth::Searching: work = ignores_bytes(call) ? HUGE_VAL : operands.product; break;
      case Growth::Expanding:
        size += kExpansion * operands.product;
        work = ignores_bytes(call) ? HUGE_VAL : 0;
        break;
      case Growth::Repeating: size += operands.product * operands.repeats; break;
      case Growth::Slow: work = kMaxRowWork + size * size; break;
      case Growth::Unbounded: work = HUGE_VAL; break;
    }
    review_.work = std::max({review_.work, work, size});
    return size;
  }

  ReviewedInputs inputs_;
  ExpressionReview review_;
  double subject_bytes_ = 0;
};

}  // namespace

std::optional<ExpressionReview> review_expression(Expr* expression, ReviewedInputs inputs) {
  return Reviewer(inputs).review(pg::as<Node>(expression));
}

}  // namespace offload
