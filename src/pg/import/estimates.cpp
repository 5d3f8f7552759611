#include "pg/import/estimates.h"

#include <algorithm>

extern "C" {
#include <access/detoast.h>
#include <access/htup_details.h>
#include <catalog/pg_statistic.h>
#include <datatype/timestamp.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

constexpr double kFilterSelectivity = 1.0 / 3;
// A text of which nothing is known is taken to be this wide on average.
constexpr size_t kUnknownTextBytes = 32;
constexpr size_t kLeastTextBytes = 24;

struct ColumnStatistics {
  // The number of distinct values as in pg_statistic, so a negative number is a share of the rows.
  double values = 0;
  size_t width = kUnknownTextBytes;
  size_t longest_sample = 0;
  bool lists_all_values = false;
};

void measure_samples(HeapTuple row, ColumnStatistics& found) {
  for (const int kind : {STATISTIC_KIND_MCV, STATISTIC_KIND_HISTOGRAM}) {
    AttStatsSlot slot;
    if (!get_attstatsslot(&slot, row, kind, InvalidOid, ATTSTATSSLOT_VALUES)) continue;
    for (int index = 0; index < slot.nvalues; ++index) {
      found.longest_sample =
          Max(found.longest_sample, toast_raw_datum_size(slot.values[index]) - VARHDRSZ);
    }
    found.lists_all_values =
        kind == STATISTIC_KIND_MCV && found.values > 0 && found.values <= slot.nvalues;
    free_attstatsslot(&slot);
  }
}

// Raises PostgreSQL's errors.
ColumnStatistics look_up_statistics(Oid table, AttrNumber attribute, bool wants_samples) {
  ColumnStatistics found;
  HeapTuple row = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(attribute),
                                  BoolGetDatum(false));
  if (row == nullptr) return found;
  const auto* statistics = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(row));
  found.values = statistics->stadistinct;
  found.width = statistics->stawidth;
  if (wants_samples && pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
    measure_samples(row, found);
  ReleaseSysCache(row);
  return found;
}

// Returns the days from the first of a column's usual values to the last, or 0. Raises PostgreSQL's
// errors.
double days_spanned(Oid table, AttrNumber attribute, Oid type) {
  if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK) return 0;
  HeapTuple row = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(attribute),
                                  BoolGetDatum(false));
  if (row == nullptr) return 0;
  double days = 0;
  if (AttStatsSlot slot;
      get_attstatsslot(&slot, row, STATISTIC_KIND_HISTOGRAM, InvalidOid, ATTSTATSSLOT_VALUES)) {
    const auto day_of = [&](Datum value) {
      return type == DATEOID ? DatumGetInt32(value) : 1.0 * DatumGetInt64(value) / USECS_PER_DAY;
    };
    days = day_of(slot.values[slot.nvalues - 1]) - day_of(slot.values[0]);
    free_attstatsslot(&slot);
  }
  ReleaseSysCache(row);
  return days;
}

bool is_point_in_time(Oid type) {
  return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

// Returns how many days apart the values of a call are, if it rounds a point in time, or else 0.
double days_between_values(const FuncExpr* call) {
  static const std::map<std::string_view, double> kUnits{
      {"minute", 1.0 / 1440}, {"hour", 1.0 / 24}, {"day", 1},   {"week", 7},
      {"month", 30},          {"quarter", 91},    {"year", 365}};
  if (call->funcid == F_DATE_TIMESTAMP || call->funcid == F_DATE_TIMESTAMPTZ) return 1;
  if (call->funcid != F_DATE_TRUNC_TEXT_TIMESTAMP &&
      call->funcid != F_DATE_TRUNC_TEXT_TIMESTAMPTZ &&
      call->funcid != F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT)
    return 0;
  const auto* unit = pg::as<Const>(linitial(call->args));
  const auto known = IsA(unit, Const) && !unit->constisnull
                         ? kUnits.find(pg::bytes_of(unit->constvalue))
                         : kUnits.end();
  return known != kUnits.end() ? known->second : 0;
}

}  // namespace

RowCount Estimator::rows(const Operator& op) {
  if (const auto known = rows_.find(&op); known != rows_.end()) return known->second;
  RowCount count = rows_before_filters(op);
  if (!op.filters.empty()) count.expected *= kFilterSelectivity;
  return rows_[&op] = {std::max(1.0, count.expected), std::max(1.0, count.unfiltered)};
}

RowCount Estimator::rows_before_filters(const Operator& op) {
  RowCount all{0, 0};
  for (const Operator* input : op.inputs)
    all = {all.expected + rows(*input).expected, all.unfiltered + rows(*input).unfiltered};
  if (const auto* scan = op.as<ScanOperator>()) return scan->rows;
  if (const auto* upload = op.as<UploadOperator>())
    return {upload->plan->plan_rows, upload->plan->plan_rows};
  // The search for an order gives a join a better estimate.
  if (op.as<JoinOperator>() != nullptr)
    return rows_.contains(&op) ? rows_[&op] : rows(*op.inputs.front());
  const auto* group = op.as<GroupOperator>();
  if (group == nullptr) return all;
  if (const auto known = groups_.find(&op); known != groups_.end()) return known->second;
  double groups = 1;
  for (const GroupKey& key : group->keys) groups *= values(key.expression);
  return groups_[&op] = {std::min(groups, all.expected), std::min(groups, all.unfiltered)};
}

double Estimator::values(const Expr* expression) {
  if (!IsA(expression, CaseWhen) && pg::type_of(expression) == BOOLOID) return 2;
  double most = 1;
  if (IsA(expression, Var)) return std::max(most, column_values(pg::as<Var>(expression)));
  for (const Node* part : pg::children(expression)) {
    if (!pg::variables_in(pg::as<Expr>(part)).empty())
      most = std::max(most, values(pg::as<Expr>(part)));
  }
  const double step =
      IsA(expression, FuncExpr) ? days_between_values(pg::as<FuncExpr>(expression)) : 0;
  const double days = step != 0 ? days_of(expression) : 0;
  return days != 0 ? std::min(most, 1 + days / step) : most;
}

// Partitions are taken to cover different days.
double Estimator::days_of(const Expr* expression) {
  double most = 0;
  for (const Var* column : pg::variables_in(expression)) {
    if (!is_point_in_time(column->vartype)) continue;
    const auto* scan = pool_.owner_of(column).as<ScanOperator>();
    const Expr* definition = pool_.definition_of(column);
    if (definition != nullptr) most = std::max(most, days_of(definition));
    if (scan != nullptr && !scan->hides_rows)
      most = std::max(most, scan->tables.size() * pg::call(days_spanned, scan->tables.front().oid,
                                                           column->varattno, column->vartype));
  }
  return most;
}

double Estimator::column_values(const Var* column) {
  const Operator& owner = pool_.owner_of(column);
  const auto* scan = owner.as<ScanOperator>();
  if (scan == nullptr) {
    const Expr* definition = pool_.definition_of(column);
    const double count = rows_before_filters(owner).unfiltered;
    if (definition == nullptr || IsA(definition, Aggref)) return count;
    return std::min(count, values(definition) * owner.inputs.size());
  }
  const double count =
      pg::call(look_up_statistics, scan->tables.front().oid, column->varattno, false).values;
  return count > 0 ? count : (count < 0 ? -count : 1) * scan->rows.unfiltered;
}

size_t Estimator::text_bytes(const Expr* expression) {
  expression = pg::without_relabelling(const_cast<Expr*>(expression));
  if (!pool_.is_computable(pg::type_of(expression)) && !IsA(expression, Var))
    return kUnknownTextBytes;
  const int32 typmod = pg::call(exprTypmod, pg::as<Node>(expression));
  const size_t declared =
      typmod >= VARHDRSZ ? size_t(typmod - VARHDRSZ) * pg_database_encoding_max_length() : SIZE_MAX;
  if (IsA(expression, Const)) {
    const auto* constant = pg::as<Const>(expression);
    return constant->constisnull ? 0 : pg::bytes_of(constant->constvalue).size();
  }
  if (IsA(expression, Aggref))
    return text_bytes(linitial_node(TargetEntry, pg::as<Aggref>(expression)->args)->expr);
  // A function of texts seldom makes a longer one on a device.
  if (!IsA(expression, Var)) {
    size_t longest = 0;
    for (const Node* part : pg::children(expression)) {
      if (IsA(part, CaseTestExpr)) continue;
      const Oid type = pg::call(getBaseType, pg::type_of(pg::as<Expr>(part)));
      if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID)
        longest = std::max(longest, text_bytes(pg::as<Expr>(part)));
    }
    const bool is_choice = IsA(expression, CaseExpr) || IsA(expression, CoalesceExpr);
    return std::min(declared, is_choice ? longest : std::max(longest, kUnknownTextBytes));
  }

  const auto* column = pg::as<Var>(expression);
  const Operator& owner = pool_.owner_of(column);
  if (const auto* all = owner.as<UnionOperator>()) {
    size_t longest = 0;
    for (const Expr* value : all->columns.at(column->varattno))
      longest = std::max(longest, text_bytes(value));
    return longest;
  }
  if (const Expr* definition = pool_.definition_of(column)) return text_bytes(definition);
  const auto* scan = owner.as<ScanOperator>();
  if (scan == nullptr) return std::min(declared, 2 * kUnknownTextBytes);
  // The samples may be of hidden rows.
  const ColumnStatistics statistics =
      pg::call(look_up_statistics, scan->tables.front().oid, column->varattno, !scan->hides_rows);
  if (statistics.lists_all_values && scan->tables.size() == 1) return statistics.longest_sample;
  const size_t usual = std::max({kLeastTextBytes, 2 * statistics.width, statistics.longest_sample});
  return std::min(
      {declared, usual, std::max(statistics.longest_sample, size_t(typmod) - VARHDRSZ)});
}

}  // namespace offload
