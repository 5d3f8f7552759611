// Makes and rewrites PostgreSQL's expressions. None is changed in place, so they can share parts.
#pragma once

#include <functional>

#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/makefuncs.h>
}

namespace offload::pg {

// Replaces each outermost node for which `replace` returns an expression, and not null.
Expr* transform(Expr* expression, const std::function<Expr*(Expr*)>& replace);
// Does as transform() does, but only to the nodes under the expression's own.
Expr* transform_children(Expr* expression, const std::function<Expr*(Expr*)>& replace);

std::vector<Var*> variables_in(const Expr* expression);
inline bool is_equal(const Expr* left, const Expr* right) {
  return left == right || call(equal, left, right);
}
inline Oid collation_of(const Expr* expression) {
  return call(exprCollation, as<Node>(expression));
}
// Returns the expression under any casts that only relabel it.
Expr* without_relabelling(Expr* expression);

// The variable has the type, modifier and collation of `like`.
Expr* make_variable(int table, int attribute, const Expr* like);
Expr* make_variable(int table, int attribute, Oid type);
Expr* make_null(const Expr* like);
Expr* make_boolean(bool value);
Expr* make_bigint(int64 value);
Expr* make_double(double value);
Expr* make_relabelled(Expr* value, Oid type, Oid collation = InvalidOid);
Expr* make_not(Expr* operand);
Expr* make_and(const std::vector<Expr*>& operands);
Expr* make_or(const std::vector<Expr*>& operands);
Expr* make_null_test(Expr* operand, NullTestType test);
Expr* make_boolean_test(Expr* operand, BoolTestType test);
// Without `otherwise`, the result is null unless the condition is true.
Expr* make_case(Expr* condition, Expr* then, Expr* otherwise = nullptr);
Expr* make_call(Oid function, Oid type, const std::vector<Expr*>& arguments, Oid collation);
// Makes a call of a function that has one type of result, and needs no collation.
Expr* make_call(Oid function, const std::vector<Expr*>& arguments);
// The aggregate's collation is that of its argument.
Aggref* make_aggregate(Oid function, Oid type, const std::vector<Expr*>& arguments,
                       Expr* filter = nullptr);
// Returns the function of pg_catalog that takes exactly those types, or InvalidOid.
Oid catalog_function(const char* name, const std::vector<Oid>& types);
// Makes `left IS NOT DISTINCT FROM right`.
Expr* make_null_safe_equality(Oid equality, Expr* left, Expr* right, Oid collation);
// Returns the same operator, of other arguments.
Expr* with_operands(const OpExpr* original, Expr* left, Expr* right);

}  // namespace offload::pg
