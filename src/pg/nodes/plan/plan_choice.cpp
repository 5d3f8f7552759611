#include "pg/nodes/plan/plan_choice.h"

#include "pg/client/devices.h"
#include "pg/compat/settings.h"
#include "pg/nodes/demand.h"

namespace offload {

PlanChoice choose_for_run(const LoweredPlan& plan, const DeviceAttempt* attempt) {
  if (attempt != nullptr) return {attempt->devices.front(), attempt->estimates, attempt->choice};
  if (!settings::device_is_forced()) return {.reason = "no device has been chosen for it"};
  const std::vector<DeviceInfo> devices = fully_capable(selected_devices());
  if (devices.empty()) return {.reason = kNoDevice};
  PlanChoice choice{planned_device(devices.front()), "",
                    format_text("pg_offload.device is {}", settings::device())};
  if (devices.size() == 1) return choice;
  const Demand demand = demand_of(plan, 0);
  choice.device =
      devices_named(fastest_of(forecast(demand, devices)).device, demand, devices).front();
  return choice;
}

}  // namespace offload
