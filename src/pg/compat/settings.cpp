#include "pg/compat/settings.h"

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cstring>

#include "pg/compat/border.h"

extern "C" {
#include <catalog/partition.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/plancache.h>
#include <utils/varlena.h>
}

namespace offload::settings {
namespace {

constexpr int kAutomatic = -1;
constexpr config_enum_entry kShapes[] = {{"auto", kAutomatic, false},
                                         {"cpu", static_cast<int>(KernelShape::Cpu), false},
                                         {"gpu", static_cast<int>(KernelShape::Gpu), false},
                                         {nullptr, 0, false}};
constexpr config_enum_entry kTiers[] = {
    {"auto", kAutomatic, false},
    {"interpreted", static_cast<int>(KernelTier::Interpreted), false},
    {"fused", static_cast<int>(KernelTier::Fused), false},
    {nullptr, 0, false}};
constexpr config_enum_entry kChangeSources[] = {
    {"auto", kAutomatic, false}, {"pages", 0, false}, {"wal", 1, false}, {nullptr, 0, false}};

bool enabled_value = true;
char* device_value = nullptr;
int shape_value = kAutomatic;
int tier_value = kAutomatic;
bool cache_value = true;
bool float_aggregates_value = true;
double above_cost_value = 1000;
int find_changes_value = kAutomatic;
bool autoprewarm_value = true;
char* resident_tables_value = nullptr;
int gpu_memory_kb = -1;
int overflow_kb = -1;
int gpu_cache_kb = -1;
int cpu_cache_kb = -1;
char* allowed_devices_value = nullptr;
int cpu_threads_value = 0;
char* excluded_tables = nullptr;
char* uncached_tables = nullptr;

bool names_devices(std::string_view name) {
  return name == "all" || ((name.starts_with("cpu") || name.starts_with("gpu")) &&
                           name.find_first_not_of("0123456789", 3) == std::string_view::npos);
}

// The four check hooks below may raise an error.
bool check_list(char** value, void** /*extra*/, GucSource /*source*/) {
  List* items = NIL;
  if (SplitGUCList(pstrdup(*value), ',', &items)) return true;
  GUC_check_errdetail("List syntax is invalid.");
  return false;
}

bool check_resident_tables(char** value, void** /*extra*/, GucSource /*source*/) {
  List* items = NIL;
  bool is_valid = SplitGUCList(pstrdup(*value), ',', &items);
  for (int index = 0; index < list_length(items); ++index) {
    const std::string_view item = static_cast<char*>(list_nth(items, index));
    is_valid = is_valid && std::ranges::count(item, '.') >= 2 && !item.starts_with('.') &&
               !item.ends_with('.') && item.find("..") == std::string_view::npos &&
               item.find('"') == std::string_view::npos;
  }
  if (!is_valid)
    GUC_check_errhint(
        "List each table as database.schema.table, with double quotes around all three if one has "
        "a space.");
  return is_valid;
}

bool check_device_list(char** value, void** /*extra*/, GucSource /*source*/) {
  List* items = NIL;
  bool is_valid = std::strchr(*value, '"') == nullptr && SplitGUCList(pstrdup(*value), ',', &items);
  for (int index = 0; index < list_length(items); ++index)
    is_valid = is_valid && names_devices(static_cast<char*>(list_nth(items, index)));
  if (!is_valid) GUC_check_errhint("List all, gpu, cpu, or ids from offload.devices.");
  return is_valid;
}

bool is_listed(const char* setting, Oid table) {
  List* items = NIL;
  SplitGUCList(pstrdup(setting), ',', &items);
  List* tables =
      lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
  for (int level = 0; level < list_length(tables); ++level) {
    const char* name = get_rel_name(list_nth_oid(tables, level));
    const char* qualified =
        psprintf("%s.%s", get_namespace_name(get_rel_namespace(list_nth_oid(tables, level))), name);
    for (int index = 0; index < list_length(items); ++index) {
      const auto* item = static_cast<const char*>(list_nth(items, index));
      if (std::strcmp(item, name) == 0 || std::strcmp(item, qualified) == 0) return true;
    }
  }
  return false;
}

bool check_device(char** value, void** /*extra*/, GucSource /*source*/) {
  std::transform(*value, *value + std::strlen(*value), *value, pg_ascii_tolower);
  if (std::string_view(*value) == "auto" || names_devices(*value)) return true;
  GUC_check_errhint("Use auto, gpu, cpu, all, or an id from offload.devices.");
  return false;
}

// Prepared statements follow a change of setting, as users expect of a switch.
template <const bool& Current>
void replan_if_switched(bool value, void* /*extra*/) {
  if (value != Current) ResetPlanCache();
}

template <char* const& Current>
void replan_if_changed(const char* value, void* /*extra*/) {
  if (Current != nullptr && std::strcmp(value, Current) != 0) ResetPlanCache();
}

}  // namespace

void define() {
  pg::call([] {
    DefineCustomBoolVariable("pg_offload.enabled", "Lets the planner run scans on OpenCL devices.",
                             nullptr, &enabled_value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                             replan_if_switched<enabled_value>, nullptr);
    DefineCustomStringVariable("pg_offload.device", "Sets the device that offloaded scans run on.",
                               "auto chooses by measured time. gpu, cpu, all or a device's id "
                               "sends every eligible scan there.",
                               &device_value, "auto", PGC_USERSET, GUC_EXPLAIN, check_device,
                               replan_if_changed<device_value>, nullptr);
    DefineCustomRealVariable(
        "pg_offload.above_cost", "Sets the cost above which auto considers offloading a query.",
        "-1 leaves every query to PostgreSQL.", &above_cost_value, 1000, -1, DBL_MAX, PGC_USERSET,
        GUC_EXPLAIN, nullptr,
        [](double value, void* /*extra*/) {
          if (value != above_cost_value) ResetPlanCache();
        },
        nullptr);
    DefineCustomBoolVariable("pg_offload.cache", "Uses and fills the columns kept on devices.",
                             nullptr, &cache_value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                             replan_if_switched<cache_value>, nullptr);
    DefineCustomBoolVariable(
        "pg_offload.float_aggregates", "Lets devices compute sums and averages of floats.",
        "A device adds exactly, so the last digits can differ from PostgreSQL's.",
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
    DefineCustomIntVariable(
        "pg_offload.gpu_memory",
        "Sets the memory on each GPU for resident columns and intermediate results together.",
        "-1 means pg_offload.cache_size plus a quarter of the GPU's memory.", &gpu_memory_kb, -1,
        -1, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("pg_offload.overflow_size",
                            "Sets the host memory for resident columns that do not fit their GPU.",
                            "-1 means an eighth of the host's memory.", &overflow_kb, -1, -1,
                            INT_MAX, PGC_SIGHUP, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("pg_offload.autoprewarm",
                             "Makes the same columns resident again after a restart.", nullptr,
                             &autoprewarm_value, true, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomStringVariable("pg_offload.resident_tables",
                               "Lists tables that are always kept on a device.", nullptr,
                               &resident_tables_value, "", PGC_SIGHUP, GUC_LIST_INPUT,
                               check_resident_tables, nullptr, nullptr);
    DefineCustomEnumVariable("pg_offload.find_changes",
                             "Sets where a scan looks for pages that have changed.",
                             "For tests: auto takes the WAL or the pages, whichever is quicker.",
                             &find_changes_value, kAutomatic, kChangeSources, PGC_USERSET,
                             GUC_EXPLAIN | GUC_NOT_IN_SAMPLE, nullptr, nullptr, nullptr);
    DefineCustomStringVariable(
        "pg_offload.allowed_devices", "Lists the devices that the cluster may use.",
        "Changing it restarts the compute server.", &allowed_devices_value, "all", PGC_SIGHUP,
        GUC_LIST_INPUT, check_device_list, replan_if_changed<allowed_devices_value>, nullptr);
    DefineCustomIntVariable(
        "pg_offload.cpu_threads", "Sets the most threads that the CPU device runs.",
        "0 means one for each core that the cluster may use. Changing it restarts the compute "
        "server.",
        &cpu_threads_value, 0, 0, 4096, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomStringVariable("pg_offload.excluded_tables",
                               "Lists tables that are never offloaded.", nullptr, &excluded_tables,
                               "", PGC_SUSET, GUC_LIST_INPUT, check_list,
                               replan_if_changed<excluded_tables>, nullptr);
    DefineCustomStringVariable("pg_offload.uncached_tables",
                               "Lists tables that are never kept on a device.", nullptr,
                               &uncached_tables, "", PGC_SUSET, GUC_LIST_INPUT, check_list,
                               replan_if_changed<uncached_tables>, nullptr);
    DefineCustomEnumVariable("pg_offload.kernel_shape", "Sets the loop shape of kernels.",
                             "For tests: either shape runs on any device.", &shape_value,
                             kAutomatic, kShapes, PGC_USERSET, GUC_EXPLAIN | GUC_NOT_IN_SAMPLE,
                             nullptr, nullptr, nullptr);
    DefineCustomEnumVariable("pg_offload.kernel_tier",
                             "Sets the tier of kernels that runs every step.",
                             "For tests: auto interprets a step until its fused kernel is built.",
                             &tier_value, kAutomatic, kTiers, PGC_USERSET,
                             GUC_EXPLAIN | GUC_NOT_IN_SAMPLE, nullptr, nullptr, nullptr);
    MarkGUCPrefixReserved("pg_offload");
  });
}

bool enabled() { return enabled_value; }

std::string_view device() { return device_value; }

std::optional<KernelShape> kernel_shape() {
  if (shape_value == kAutomatic) return std::nullopt;
  return static_cast<KernelShape>(shape_value);
}

std::optional<KernelTier> kernel_tier() {
  if (tier_value == kAutomatic) return std::nullopt;
  return static_cast<KernelTier>(tier_value);
}

std::string_view allowed_devices() { return allowed_devices_value; }
int cpu_threads() { return cpu_threads_value; }

bool excludes_from_offload(Oid table) {
  return *excluded_tables != '\0' && pg::call(is_listed, excluded_tables, table);
}
bool excludes_from_cache(Oid table) {
  return excludes_from_offload(table) ||
         (*uncached_tables != '\0' && pg::call(is_listed, uncached_tables, table));
}

bool is_worth_a_look(double cost) {
  return device_is_forced() || (above_cost_value >= 0 && cost >= above_cost_value);
}

std::string that_affect_offload() {
  return format_text("{} {} {} {} {} {} {}", above_cost_value, cache_value, tier_value,
                     float_aggregates_value, allowed_devices_value, excluded_tables,
                     uncached_tables);
}

bool cache() { return cache_value; }

bool float_aggregates() { return float_aggregates_value; }

std::optional<bool> finds_changes_in_wal() {
  if (find_changes_value == kAutomatic) return std::nullopt;
  return find_changes_value != 0;
}

Budgets budgets() {
  const auto bytes = [](int kilobytes) { return int64_t{kilobytes} * 1024; };
  return {bytes(gpu_memory_kb), bytes(gpu_cache_kb), bytes(cpu_cache_kb), bytes(overflow_kb),
          autoprewarm_value};
}

bool autoprewarm() { return autoprewarm_value; }

std::vector<ResidentTable> resident_tables() {
  std::vector<ResidentTable> tables;
  if (*resident_tables_value == '\0') return tables;
  std::string setting = resident_tables_value;
  List* items = NIL;
  pg::call(SplitGUCList, setting.data(), ',', &items);
  for (int index = 0; index < list_length(items); ++index) {
    const std::string item = static_cast<const char*>(list_nth(items, index));
    const size_t first = item.find('.');
    const size_t second = item.find('.', first + 1);
    tables.push_back({item.substr(0, first), item.substr(first + 1, second - first - 1),
                      item.substr(second + 1)});
  }
  list_free(items);
  return tables;
}

}  // namespace offload::settings
