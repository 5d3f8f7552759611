#include "pg/lower/registry.h"

#include <stdexcept>
#include <unordered_map>

extern "C" {
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

template <typename Row>
std::unordered_map<Oid, const Row*> index_by_oid(std::vector<Row> Family::*section) {
  std::unordered_map<Oid, const Row*> rows;
  for (const Family& family : families()) {
    for (const Row& row : family.*section) {
      if (!rows.emplace(row.oid, &row).second) {
        throw std::logic_error(format_text("OID {} is registered twice", row.oid));
      }
    }
  }
  return rows;
}

const SqlType* find_type(Oid type) {
  static const auto rows = index_by_oid(&Family::types);
  auto found = rows.find(type);
  if (found == rows.end()) {
    const Oid base = pg::call(getBaseType, type);
    found = rows.find(pg::call(type_is_enum, base) ? ANYENUMOID : base);
  }
  return found == rows.end() ? nullptr : found->second;
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      integer_family(), float_family(),    text_family(), numeric_family(), regex_family(),
      json_family(),    datetime_family(), enum_family(), uuid_family(),
  };
  return all;
}

void Family::add_comparisons(Rule rule, const std::array<Oid, 6>& oids) {
  for (size_t index = 0; index < oids.size(); ++index) {
    functions.push_back({oids[index], "", kTotal, rule, static_cast<Comparison>(index)});
  }
}

const Function* find_function(Oid function) {
  static const auto rows = index_by_oid(&Family::functions);
  const auto found = rows.find(function);
  return found == rows.end() ? nullptr : found->second;
}

const SqlType& sql_type(Oid type) {
  if (const SqlType* found = find_type(type)) return *found;
  throw Declined{
      format_text("type {} is not available on the device", pg::call(format_type_be, type))};
}

bool has_sql_type(Oid type) { return find_type(type) != nullptr; }

Type result_type(const Call& call) {
  return sql_type(pg::call(get_func_rettype, call.function.oid)).device_type;
}

NodeId call_kernel(Lowering& lowering, const Call& call) {
  if (call.function.kernel.empty()) return lowering.lower(call.arguments.at(0));
  std::vector<NodeId> inputs;
  inputs.reserve(call.arguments.size());
  for (Expr* argument : call.arguments) {
    inputs.push_back(lowering.lower_as(argument, sql_type(pg::type_of(argument)).device_type));
  }
  return lowering.graph().call(call.function.kernel, result_type(call), inputs,
                               call.function.traits);
}

}  // namespace offload
