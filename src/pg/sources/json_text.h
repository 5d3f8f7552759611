// The texts that stand for jsonb values on the device. A result may lie in `scratch`.
#pragma once

#include "pg/sources/json_value.h"

namespace offload {

// Returns what ->> gives for a scalar other than null.
std::string_view scalar_text(const JsonValue& value, std::string& scratch);

// Returns what ->> gives for an array or an object, unless it is too deep or passes `max_bytes`.
std::optional<std::string_view> container_text(const JsonValue& value, size_t max_bytes,
                                               std::string& scratch);

// Returns a text that is equal for two scalars exactly if they are equal as jsonb. A container has
// just its opening bracket, with which no scalar's starts.
std::string_view json_identity(const JsonValue& value, std::string& scratch);

}  // namespace offload
