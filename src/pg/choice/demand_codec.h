// The bytes in which a demand is kept in a plan, or handed to a background worker.
#pragma once

#include "pg/choice/background_fill.h"
#include "pg/choice/carrier.h"

namespace offload {

// They leave out the statement.
std::string encode_alternative(const Alternative& alternative);
Alternative decode_alternative(const std::string& bytes);

std::string encode_fill(const FillRequest& request);
FillRequest decode_fill(const std::string& bytes);

}  // namespace offload
