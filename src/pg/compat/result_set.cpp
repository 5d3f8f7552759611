#include "pg/compat/result_set.h"

#include <memory>
#include <vector>

extern "C" {
#include <funcapi.h>
#include <utils/builtins.h>
#include <utils/timestamp.h>
#include <utils/tuplestore.h>
}

namespace offload::pg {

Field::Field(const std::string& value) {
  if (!value.empty()) datum = PointerGetDatum(call(cstring_to_text, value.c_str()));
}

Field Field::time(int64_t seconds) {
  return seconds == 0 ? Field(std::nullopt) : Field(int64_t{time_t_to_timestamptz(seconds)});
}

ResultSet::ResultSet(FunctionCallInfo call) : call_(call) {
  pg::call(InitMaterializedSRF, call, 0);
}

void ResultSet::add(const std::vector<Field>& fields) {
  auto* result = reinterpret_cast<ReturnSetInfo*>(call_->resultinfo);
  if (static_cast<size_t>(result->setDesc->natts) != fields.size()) {
    throw Error({sqlstate::kObjectNotInPrerequisiteState,
                 "extension \"pg_offload\" does not match its library", "",
                 "Run ALTER EXTENSION pg_offload UPDATE."});
  }
  std::vector<Datum> values;
  const auto nulls = std::make_unique<bool[]>(fields.size());
  for (const Field& field : fields) {
    nulls[values.size()] = !field.datum;
    values.push_back(field.datum.value_or(0));
  }
  call(tuplestore_putvalues, result->setResult, result->setDesc, values.data(), nulls.get());
}

}  // namespace offload::pg
