// Makes columns resident for a query whose own run would not gain by reading them.
#pragma once

#include "pg/nodes/demand.h"

namespace offload {

inline constexpr const char* kFillEntry = "pg_offload_fill_main";

struct FillRequest {
  Oid database = InvalidOid;
  std::string device;
  std::vector<TableDemand> tables;
};

// A cluster has one such worker at a time, so this may do nothing.
void start_background_fill(const FillRequest& request);

bool is_filling_in_background();

// The worker's main function. It gives way to anyone who waits for its table or its database.
void fill_in_background();

}  // namespace offload
