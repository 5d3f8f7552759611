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
// Returns "auto", "gpu", "cpu", "all" or a device's id.
std::string_view device();
inline bool device_is_forced() { return device() != "auto"; }
// Returns nothing if each device is to get the shape that suits it.
std::optional<KernelShape> kernel_shape();
// Returns nothing if either tier will do.
std::optional<KernelTier> kernel_tier();
// Returns whether a device is forced, or the cost of a plan or of a part of it reaches above_cost.
bool is_worth_a_look(double cost);
// Returns the values of the settings that affect offloading, as one text.
std::string that_affect_offload();
bool cache();
bool float_aggregates();
// Returns nothing if whichever is quicker will do, the WAL or the pages' LSNs.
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
// Returns 0 for as many threads as the host allows.
int cpu_threads();

// Returns whether the table, or one that it is a partition of, is in the setting's list.
bool excludes_from_offload(Oid table);
bool excludes_from_cache(Oid table);

}  // namespace offload::settings
