#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pg/compat/border.h"

namespace offload::pg {

// A value of a result row, converted for the SQL type that matches its C++ type.
struct Field {
  Field(std::nullopt_t) {}
  Field(bool value) : datum(BoolGetDatum(value)) {}
  Field(int32_t value) : datum(Int32GetDatum(value)) {}
  Field(int64_t value) : datum(Int64GetDatum(value)) {}
  Field(double value) : datum(Float8GetDatum(value)) {}
  Field(Oid value) : datum(ObjectIdGetDatum(value)) {}
  // Seconds since 1970, as a timestamptz. 0 is NULL.
  static Field time(int64_t seconds);
  // An empty string is NULL.
  Field(const std::string& value);

  std::optional<Datum> datum;
};

// The rows that a set-returning function gives back.
class ResultSet {
 public:
  explicit ResultSet(FunctionCallInfo call);
  void add(const std::vector<Field>& fields);

 private:
  FunctionCallInfo call_;
};

}  // namespace offload::pg

// Declares a function that SQL can call. Its body starts with pg::enter.
#define OFFLOAD_SQL_FUNCTION(name)                          \
  OFFLOAD_EXPORT const Pg_finfo_record* pg_finfo_##name() { \
    static const Pg_finfo_record kVersion1 = {1};           \
    return &kVersion1;                                      \
  }                                                         \
  OFFLOAD_EXPORT Datum name([[maybe_unused]] PG_FUNCTION_ARGS)
