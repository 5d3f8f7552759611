// The SQL types and functions that the device has: one table, with a section for each family.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "pg/lower/lowering.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <utils/fmgroids.h>
}

namespace offload {

struct Function;

struct Call {
  const Function& function;
  const std::vector<Expr*>& arguments;
  Oid collation;
};

// Lowers a call, or throws Declined.
using Rule = NodeId (*)(Lowering&, const Call&);

// The usual rule: the kernel function of that name, on the device types of the function's SQL
// types. With no name, the function returns its argument as it is.
NodeId call_kernel(Lowering& lowering, const Call& call);

struct Function {
  Oid oid;
  std::string_view kernel;
  Traits traits = kTotal;
  Rule rule = call_kernel;
  Comparison comparison = Comparison::Equal;  // the comparison that a comparing rule makes
};

struct SqlType {
  Oid oid;  // ANYENUMOID stands for every enum
  Type device_type;
  NodeId (*column)(Lowering&, const Var&);
  NodeId (*argument)(Lowering&, Expr*);
  // Converts two values, such as the branches of a CASE, to the same form, for a type that has
  // several on the device. Their forms differ, and neither is a plain null.
  void (*unify)(Lowering&, NodeId&, NodeId&) = nullptr;
};

struct Family {
  std::string_view title;
  std::vector<SqlType> types;
  std::vector<Function> functions;

  // The six OIDs are those of = <> < <= > >=, in that order.
  void add_comparisons(Rule rule, const std::array<Oid, 6>& oids);
};

Family integer_family();
Family enum_family();
Family uuid_family();
Family float_family();
Family text_family();
Family numeric_family();
Family regex_family();
Family json_family();
Family datetime_family();

const std::vector<Family>& families();

const Function* find_function(Oid function);

// Looks through domains. Throws Declined for a type that the device lacks.
const SqlType& sql_type(Oid type);
bool has_sql_type(Oid type);

// The device type of a call's result.
Type result_type(const Call& call);

}  // namespace offload
