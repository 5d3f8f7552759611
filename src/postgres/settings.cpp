#include "postgres/settings.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "postgres/border.h"

extern "C" {
#include <utils/guc.h>
#include <utils/plancache.h>
}

namespace offload::settings {
namespace {

constexpr int kAutomaticShape = -1;
constexpr config_enum_entry kShapes[] = {{"auto", kAutomaticShape, false},
                                         {"cpu", static_cast<int>(KernelShape::Cpu), false},
                                         {"gpu", static_cast<int>(KernelShape::Gpu), false},
                                         {nullptr, 0, false}};

bool enabled_value = true;
char* device_value = nullptr;
int shape_value = kAutomaticShape;
bool cache_value = true;
bool float_aggregates_value = true;
int gpu_cache_kb = -1;
int cpu_cache_kb = -1;

bool check_device(char** value, void** /*extra*/, GucSource /*source*/) {
  std::transform(*value, *value + std::strlen(*value), *value, pg_ascii_tolower);
  const std::string_view name = *value;
  if (name == "auto" || name == "all") return true;
  if ((name.starts_with("cpu") || name.starts_with("gpu")) &&
      name.find_first_not_of("0123456789", 3) == std::string_view::npos) {
    return true;
  }
  GUC_check_errhint("Use auto, gpu, cpu, all, or an id from offload.devices.");
  return false;
}

// Prepared statements follow a change of setting, as users expect of a switch.
template <const bool& Current>
void replan_if_switched(bool value, void* /*extra*/) {
  if (value != Current) ResetPlanCache();
}

void replan_if_device_changed(const char* value, void* /*extra*/) {
  if (device_value != nullptr && std::strcmp(value, device_value) != 0) ResetPlanCache();
}

}  // namespace

void define() {
  pg::call([] {
    DefineCustomBoolVariable("pg_offload.enabled", "Lets the planner run scans on OpenCL devices.",
                             nullptr, &enabled_value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                             replan_if_switched<enabled_value>, nullptr);
    DefineCustomStringVariable(
        "pg_offload.device", "Sets the device that offloaded scans run on.",
        "auto chooses by cost. gpu, cpu, all or a device's id sends every eligible scan there.",
        &device_value, "auto", PGC_USERSET, GUC_EXPLAIN, check_device, replan_if_device_changed,
        nullptr);
    DefineCustomBoolVariable("pg_offload.cache", "Uses and fills the columns kept on devices.",
                             nullptr, &cache_value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                             replan_if_switched<cache_value>, nullptr);
    DefineCustomBoolVariable("pg_offload.float_aggregates",
                             "Lets devices compute sums and averages of floats.",
                             "A device adds in another order, as a parallel plan does, which can "
                             "change the last digits.",
                             &float_aggregates_value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                             replan_if_switched<float_aggregates_value>, nullptr);
    DefineCustomIntVariable("pg_offload.cache_size",
                            "Sets the memory for resident columns on each GPU.",
                            "-1 means half of the GPU's memory.", &gpu_cache_kb, -1, -1, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "pg_offload.cpu_cache_size", "Sets the host memory for the CPU device's resident columns.",
        "-1 means an eighth of the memory that the device reports.", &cpu_cache_kb, -1, -1, INT_MAX,
        PGC_SIGHUP, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomEnumVariable("pg_offload.kernel_shape", "Sets the loop shape of kernels.",
                             "For tests: either shape runs on any device.", &shape_value,
                             kAutomaticShape, kShapes, PGC_USERSET, GUC_EXPLAIN | GUC_NOT_IN_SAMPLE,
                             nullptr, nullptr, nullptr);
    MarkGUCPrefixReserved("pg_offload");
  });
}

bool enabled() { return enabled_value; }

std::string_view device() { return device_value; }

std::optional<KernelShape> kernel_shape() {
  if (shape_value == kAutomaticShape) return std::nullopt;
  return static_cast<KernelShape>(shape_value);
}

bool cache() { return cache_value; }

bool float_aggregates() { return float_aggregates_value; }

int64_t gpu_cache_bytes() { return int64_t{gpu_cache_kb} * 1024; }

int64_t cpu_cache_bytes() { return int64_t{cpu_cache_kb} * 1024; }

}  // namespace offload::settings
