// The bytes in which an alternative and its demand are kept in a plan.
#pragma once

#include "pg/choice/carrier.h"

namespace offload {

// The bytes leave out the statement.
std::string encode_alternative(const Alternative& alternative);
Alternative decode_alternative(const std::string& bytes);

}  // namespace offload
