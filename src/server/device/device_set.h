#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "server/compile/build_queue.h"
#include "server/device/device.h"

namespace offload {

// Every device that the drivers offer. One is usable only once it has passed its test.
class DeviceSet {
 public:
  // `allowed` is the value of pg_offload.allowed_devices.
  explicit DeviceSet(const std::string& allowed);

  // Only one thread may call test and calibrate. They return false if a later call may get further.
  bool test();
  bool calibrate();
  // Has the interpreters loaded or built in the background.
  void start_interpreters();

  void set_budgets(const Budgets& budgets);

  [[nodiscard]] std::vector<DeviceInfo> listing() const;
  // A device stays usable for as long as the server runs.
  [[nodiscard]] std::vector<Device*> usable() const;
  [[nodiscard]] Device& find(const std::string& id) const;

 private:
  struct Member {
    FoundDevice found;
    std::string problem;  // empty if the device is usable
    bool awaits_test;
    std::unique_ptr<Device> device;
  };

  [[nodiscard]] size_t gpus() const;
  std::string find_problem(size_t position);

  mutable std::mutex mutex_;  // guards the members' problems and the budgets
  std::vector<Member> members_;
  Budgets budgets_;
  BuildQueue builds_;
};

}  // namespace offload
