#pragma once

#include "executor/resident_window.h"
#include "heap/column_reader.h"
#include "protocol/messages.h"

namespace offload {

// Asks each device what it has of these columns. The pages are shares of the table's. With a
// fingerprint, it also asks about the kernel.
std::vector<ResidentPages> estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                              const std::vector<DeviceInfo>& devices,
                                              uint64_t fingerprint);

}  // namespace offload
