#include "pg/import/estimates.h"

#include <algorithm>

extern "C" {
#include <access/detoast.h>
#include <access/htup_details.h>
#include <catalog/pg_statistic.h>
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
  double values = 0;  // as in pg_statistic, so a negative number is a share of the rows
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

// It raises PostgreSQL's errors.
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
  double groups = 1;
  for (const GroupKey& key : group->keys) groups *= values(key.expression);
  return {std::min(groups, all.expected), std::min(groups, all.unfiltered)};
}

double Estimator::values(const Expr* expression) {
  if (pg::type_of(expression) == BOOLOID) return 2;
  double most = 1;
  for (const Var* column : pg::variables_in(expression))
    most = std::max(most, column_values(column));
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
