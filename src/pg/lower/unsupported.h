// What users are told about an expression that the device lacks.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

Declined unsupported_form(Expr* expression);
Declined unsupported_function(Oid function, const std::vector<Expr*>& arguments);

}  // namespace offload
