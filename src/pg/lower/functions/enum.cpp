#include <algorithm>

#include "pg/lower/functions/integer.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_enum.h>
#include <utils/catcache.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

struct RankedLabel {
  int32_t oid;  // the OID is signed, as the column is
  int32_t rank;
};

std::vector<Oid> labels_in_order(Oid type) {
  CatCList* rows =
      pg::call([&] { return SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type)); });
  std::vector<std::pair<float, Oid>> labels;
  for (int index = 0; index < rows->n_members; ++index) {
    const auto* row = reinterpret_cast<Form_pg_enum>(GETSTRUCT(&rows->members[index]->tuple));
    labels.emplace_back(row->enumsortorder, row->oid);
  }
  pg::call(ReleaseCatCacheList, rows);
  std::ranges::sort(labels);
  std::vector<Oid> oids(labels.size());
  std::ranges::transform(labels, oids.begin(), &std::pair<float, Oid>::second);
  return oids;
}

// The labels are read when each scan starts, since ALTER TYPE ... ADD VALUE invalidates no plan.
void write_ranks(Oid type, ArgumentWriter& out) {
  std::vector<RankedLabel> labels;
  for (const Oid label : labels_in_order(type))
    labels.push_back({static_cast<int32_t>(label), static_cast<int32_t>(labels.size())});
  if (labels.empty()) return out.set_null();  // every value of a type without labels is null
  std::ranges::sort(labels, {}, &RankedLabel::oid);
  out.set_bytes(std::as_bytes(std::span(labels)));
}

NodeId compare_enums(Lowering& lowering, const Call& call) {
  const Comparison comparison = call.function.comparison;
  if (comparison == Comparison::Equal || comparison == Comparison::NotEqual)
    return compare_integers(lowering, call);
  const Oid type = pg::call(getBaseType, pg::type_of(call.arguments[0]));
  const NodeId labels = lowering.argument(
      nullptr, kTable, [type](Datum, ArgumentWriter& out) { write_ranks(type, out); });
  const auto rank = [&](Expr* side) {
    return lowering.graph().call("enum_rank", kInteger, {lowering.lower(side), labels},
                                 kDoubts | kCostly);
  };
  const NodeId left = rank(call.arguments[0]);
  return lowering.graph().compare(comparison, left, rank(call.arguments[1]));
}

}  // namespace

Family enum_family() {
  Family family{"Enums"};
  family.types = {{ANYENUMOID, kInteger, integer_column<int32>, integer_argument}};
  family.add_comparisons(compare_enums,
                         {F_ENUM_EQ, F_ENUM_NE, F_ENUM_LT, F_ENUM_LE, F_ENUM_GT, F_ENUM_GE});
  return family;
}

}  // namespace offload
