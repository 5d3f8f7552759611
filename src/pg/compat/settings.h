#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kernel_shape.h"
#include "common/kernel_tier.h"
#include "pg/compat/base.h"
#include "protocol/supervision.h"

namespace offload::settings {

void define();

bool enabled();
// "auto", "gpu", "cpu", "all" or a device's id.
std::string_view device();
inline bool device_is_forced() { return device() != "auto"; }
// Empty for the shape that suits the device.
std::optional<KernelShape> kernel_shape();
// Empty if either will do.
std::optional<KernelTier> kernel_tier();
// Whether a device is forced, or the cost of a plan or of a part of it reaches above_cost.
bool is_worth_a_look(double cost);
// Their values, as one text.
std::string that_affect_offload();
bool cache();
bool float_aggregates();
// Empty if whichever is quicker will do, the WAL or the pages' LSNs.
std::optional<bool> finds_changes_in_wal();
Budgets budgets();
bool autoprewarm();

struct ResidentTable {
  std::string database;
  std::string schema;
  std::string table;
};
std::vector<ResidentTable> resident_tables();

std::string_view allowed_devices();
// 0 for as many as the host allows.
int cpu_threads();

// Whether the table, or one that it is a partition of, is in the setting's list.
bool excludes_from_offload(Oid table);
bool excludes_from_cache(Oid table);

}  // namespace offload::settings
