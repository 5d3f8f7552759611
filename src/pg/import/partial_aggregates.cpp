#include "pg/import/partial_aggregates.h"

extern "C" {
#include <access/transam.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

bool is_count(Oid function) { return function == F_COUNT_ || function == F_COUNT_ANY; }

bool is_exact_sum(Oid function) {
  return function == F_SUM_INT2 || function == F_SUM_INT4 || function == F_SUM_INT8 ||
         function == F_SUM_NUMERIC;
}

bool is_extreme(Oid function) {
  if (function >= FirstGenbkiObjectId) return false;
  const std::string_view name = pg::call(get_func_name, function);
  return name == "min" || name == "max" || name == "bool_and" || name == "bool_or" ||
         name == "every";
}

Oid sum_within_average(Oid function) {
  switch (function) {
    case F_AVG_INT2: return F_SUM_INT2;
    case F_AVG_INT4: return F_SUM_INT4;
    case F_AVG_INT8: return F_SUM_INT8;
    case F_AVG_NUMERIC: return F_SUM_NUMERIC;
    default: return InvalidOid;
  }
}

Expr* as_numeric(Expr* total) {
  return pg::type_of(total) == NUMERICOID ? total : pg::make_call(F_NUMERIC_INT8, {total});
}

}  // namespace

std::optional<PartialAggregates> PartialAggregates::of(const std::vector<Aggref*>& wholes) {
  PartialAggregates split;
  for (const Aggref* whole : wholes) {
    const Oid function = whole->aggfnoid;
    if (whole->aggdistinct != NIL || whole->aggorder != NIL) return std::nullopt;
    if (const Oid sum = sum_within_average(function); sum != InvalidOid) {
      const size_t total = split.add_part(whole, sum);
      split.quotients_.emplace_back(total, split.add_part(whole, F_COUNT_ANY));
    } else if (is_count(function) || is_exact_sum(function) || is_extreme(function)) {
      split.quotients_.emplace_back(split.add_part(whole, function), std::nullopt);
    } else {
      return std::nullopt;
    }
  }
  return split;
}

size_t PartialAggregates::add_part(const Aggref* whole, Oid function) {
  Aggref* part = parts_.emplace_back(pg::make_node<Aggref>(T_Aggref));
  *part = *whole;
  part->aggfnoid = function;
  if (function != whole->aggfnoid) part->aggtype = pg::call(get_func_rettype, function);
  return parts_.size() - 1;
}

std::vector<Aggref*> PartialAggregates::mergers(const std::vector<Expr*>& values) const {
  std::vector<Aggref*> aggregates;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const Aggref* part = parts_[index];
    const bool keeps_function = is_extreme(part->aggfnoid);
    const Oid sum = part->aggtype == INT8OID ? F_SUM_INT8 : F_SUM_NUMERIC;
    aggregates.push_back(pg::make_aggregate(keeps_function ? part->aggfnoid : sum,
                                            keeps_function ? part->aggtype : NUMERICOID,
                                            {values[index]}));
    aggregates.back()->inputcollid = part->inputcollid;
  }
  return aggregates;
}

std::vector<Expr*> PartialAggregates::merged(std::vector<Expr*> columns) const {
  for (size_t index = 0; index < parts_.size(); ++index) {
    Expr*& value = columns[index];
    if (pg::type_of(value) != parts_[index]->aggtype)
      value = pg::make_call(F_INT8_NUMERIC, {value});
    if (is_count(parts_[index]->aggfnoid))
      value = pg::make_case(pg::make_null_test(value, IS_NULL), pg::make_bigint(0), value);
  }
  return columns;
}

std::vector<Expr*> PartialAggregates::wholes(const std::vector<Expr*>& values) const {
  std::vector<Expr*> results;
  results.reserve(quotients_.size());
  for (const auto& [total, count] : quotients_)
    results.push_back(count ? pg::make_call(F_NUMERIC_DIV,
                                            {as_numeric(values[total]), as_numeric(values[*count])})
                            : values[total]);
  return results;
}

}  // namespace offload
