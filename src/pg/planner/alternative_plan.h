#pragma once

#include "pg/planner/planning.h"

namespace offload {

// Under `auto`, gives PostgreSQL's plan a carrier, and in that an offloaded plan unless the shape's
// history says that none will be wanted.
void carry_alternative(PlannedStmt* stock, Planning& planning, int cursor_options,
                       ParamListInfo parameters);

}  // namespace offload
