#include "pg/nodes/plan/plan_choice.h"

#include "pg/client/devices.h"
#include "pg/compat/settings.h"
#include "pg/nodes/demand.h"

namespace offload {

namespace {

PlanChoice led_by_fastest(std::vector<PlannedDevice> devices, std::string estimates,
                          std::string reason) {
  std::ranges::stable_sort(devices, std::greater(), &PlannedDevice::speed);
  return {devices.front(),
          {devices.begin() + 1, devices.end()},
          std::move(estimates),
          std::move(reason)};
}

}  // namespace

PlanChoice choose_for_run(const LoweredPlan& plan, const DeviceAttempt* attempt) {
  if (attempt != nullptr)
    return led_by_fastest(attempt->devices, attempt->estimates, attempt->choice);
  if (!settings::device_is_forced()) return {.reason = "no device has been chosen for it"};
  const std::vector<DeviceInfo> devices = fully_capable(selected_devices());
  if (devices.empty()) return {.reason = kNoDevice};
  std::string reason = format_text("pg_offload.device is {}", settings::device());
  if (devices.size() == 1) return {.device = planned_device(devices.front()), .reason = reason};
  const Demand demand = demand_of(plan, 0);
  const std::string name =
      settings::device() == "all"
          ? "all"
          : fastest_of(std::span<const Forecast>(forecast(demand, devices)).first(devices.size()))
                .device;
  return led_by_fastest(devices_named(name, demand, devices), "", reason);
}

}  // namespace offload
