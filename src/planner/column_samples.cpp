#include "planner/column_samples.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_statistic.h>
#include <utils/lsyscache.h>
#include <utils/selfuncs.h>
}

namespace offload {

std::vector<Sample> samples_of(PlannerInfo* root, Node* column,
                               double (*measure)(Datum value, Oid type)) {
  AttStatsSlot common{};
  AttStatsSlot bounds{};
  double uncommon = 1;
  pg::call([&] {
    VariableStatData data;
    examine_variable(root, column, 0, &data);
    if (HeapTupleIsValid(data.statsTuple) && data.acl_ok) {
      uncommon -= reinterpret_cast<Form_pg_statistic>(GETSTRUCT(data.statsTuple))->stanullfrac;
      get_attstatsslot(&common, data.statsTuple, STATISTIC_KIND_MCV, InvalidOid,
                       ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS);
      get_attstatsslot(&bounds, data.statsTuple, STATISTIC_KIND_HISTOGRAM, InvalidOid,
                       ATTSTATSSLOT_VALUES);
    }
    ReleaseVariableStats(data);
  });
  std::vector<Sample> samples;
  const auto add = [&](const AttStatsSlot& slot, int index, double share) {
    samples.push_back({pg::call(measure, slot.values[index], slot.valuetype), share});
  };
  for (int index = 0; index < common.nvalues; ++index) {
    add(common, index, common.numbers[index]);
    uncommon -= common.numbers[index];
  }
  for (int index = 0; index < bounds.nvalues; ++index)
    add(bounds, index, uncommon / bounds.nvalues);
  pg::call(free_attstatsslot, &common);
  pg::call(free_attstatsslot, &bounds);
  return samples;
}

}  // namespace offload
