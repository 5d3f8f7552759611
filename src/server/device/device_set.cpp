#include "server/device/device_set.h"

#include <algorithm>

#include "common/format.h"
#include "server/service/journal.h"

namespace offload {

DeviceSet::DeviceSet(const std::string& allowed) {
  for (const FoundDevice& found : discover_devices(allowed)) {
    const bool awaits_test = found.info.problem.empty();
    members_.push_back(
        {found, awaits_test ? "it has not been tested yet" : found.info.problem, awaits_test});
  }
}

// Of two drivers for the same hardware, the one that can run more kinds of kernel is tried first.
bool DeviceSet::test() {
  for (const bool is_complete : {true, false}) {
    for (size_t position = 0; position < members_.size(); ++position) {
      Member& member = members_[position];
      const DeviceInfo& info = member.found.info;
      if (!member.awaits_test || (info.fp64 && info.long_atomics) != is_complete) continue;
      std::string problem = find_problem(position);
      const std::lock_guard lock(mutex_);
      if (problem.empty()) member.device->set_budgets(budgets_, gpus());
      member.problem = std::move(problem);
    }
  }
  return std::ranges::none_of(members_, &Member::awaits_test);
}

// A wrong answer, a crash or a driver's error is final, while a failed build or a lack of memory
// may pass.
std::string DeviceSet::find_problem(size_t position) {
  Member& member = members_[position];
  const DeviceInfo& info = member.found.info;
  member.awaits_test = false;
  for (const Member& other : members_) {
    if (other.problem.empty() && are_duplicates(member.found, other.found))
      return format_text("it is the same {} as {}", info.is_gpu ? "GPU" : "processor",
                         other.found.info.id);
  }
  std::string problem;
  try {
    if (!member.device)
      member.device = std::make_unique<Device>(
          member.found, Tallies(journal::ledger().devices.at(position)), builds_);
    problem = member.device->test();
  } catch (const cl::Error& error) {
    problem = "it failed to start: " + describe(error);
    member.awaits_test = is_out_of_memory(error);
  } catch (const Error& error) {
    const std::string& detail = error.report().detail;
    problem = "its test could not be run: " + detail.substr(0, detail.find_last_not_of(".\n") + 1);
    member.awaits_test = dynamic_cast<const SetAsideError*>(&error) == nullptr;
  }
  if (!problem.empty() && problem != member.problem)
    journal::note_error(format_text("device {} cannot be used: {}", info.id, problem));
  return problem;
}

bool DeviceSet::calibrate() {
  bool is_done = true;
  for (Device* device : usable()) is_done = device->calibrate() && is_done;
  return is_done;
}

void DeviceSet::start_interpreters() {
  for (Device* device : usable()) {
    if (device->can_have_interpreter())
      device->programs().interpreter(device->info().is_gpu ? KernelShape::Gpu : KernelShape::Cpu);
  }
}

void DeviceSet::set_budgets(const Budgets& budgets) {
  {
    const std::lock_guard lock(mutex_);
    budgets_ = budgets;
  }
  for (Device* device : usable()) device->set_budgets(budgets, gpus());
}

size_t DeviceSet::gpus() const {
  return std::ranges::count_if(members_, [](const Member& one) { return one.found.info.is_gpu; });
}

std::vector<Device*> DeviceSet::usable() const {
  const std::lock_guard lock(mutex_);
  std::vector<Device*> devices;
  for (const Member& member : members_) {
    if (member.problem.empty()) devices.push_back(member.device.get());
  }
  return devices;
}

std::vector<DeviceInfo> DeviceSet::listing() const {
  const std::lock_guard lock(mutex_);
  std::vector<DeviceInfo> listed;
  for (const Member& member : members_) {
    listed.push_back(member.problem.empty() ? member.device->current_info() : member.found.info);
    listed.back().problem = member.problem;
  }
  // All who wait for the GPUs would come to the CPU device at once, to fill its cache, wait longer
  // there, and take the cores that keep the GPUs fed. So it is no way round their queues.
  std::optional<double> shortest_queue;
  for (const DeviceInfo& info : listed) {
    if (info.is_gpu && info.problem.empty())
      shortest_queue = std::min(shortest_queue.value_or(info.queue_ns), info.queue_ns);
  }
  for (DeviceInfo& info : listed) {
    if (!info.is_gpu) info.queue_ns = shortest_queue.value_or(0);
  }
  return listed;
}

Device& DeviceSet::find(const std::string& id) const {
  for (Device* device : usable()) {
    if (device->info().id == id) return *device;
  }
  throw DeviceError({sqlstate::kUndefinedObject, "OpenCL device \"" + id + "\" is not available"});
}

}  // namespace offload
