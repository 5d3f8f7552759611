// The rules of LIKE and ILIKE. A row whose comparison is NotEqual is the negated operator.
#pragma once

#include "pg/lower/registry.h"

namespace offload {

NodeId lower_like(Lowering& lowering, const Call& call);
NodeId lower_ilike(Lowering& lowering, const Call& call);

}  // namespace offload
