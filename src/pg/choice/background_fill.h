// The worker that makes columns resident while no query waits for them.
#pragma once

#include "pg/nodes/demand.h"

namespace offload {

// Asks the worker to fill the columns, for a query whose own run would not gain by reading them.
void start_background_fill(const std::string& device, const std::vector<TableDemand>& tables);

// The worker's main function. A cluster has one at a time, which serves one database. It gives way
// to anyone who waits for its table or its database.
void fill_in_background();

}  // namespace offload
