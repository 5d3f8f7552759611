#include "server/service/hot_set_file.h"

#include <fstream>
#include <sstream>
#include <thread>

#include "protocol/codec.h"
#include "server/exec/step_kernel.h"
#include "server/service/fill_queue.h"

namespace offload {
namespace {

constexpr uint64_t kSavingPeriodNs = 5'000'000'000;
constexpr size_t kHotKernels = 256;

HotSet read_hot_set(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  try {
    return decode_hot_set(bytes.view());
  } catch (const DeviceError&) {
    return {};
  }
}

}  // namespace

void HotSetFile::restore() {
  HotSet hot = read_hot_set(path_);
  std::vector<Fill> fills;
  for (Device* device : devices_.usable()) {
    for (size_t index = 0; index < hot.fills.size(); ++index) {
      if (hot.fills[index].device == device->info().id && !is_gone(hot.files.at(index)))
        fills.push_back(hot.fills[index]);
    }
    std::thread([device, kernels = hot.kernels] {
      for (const HotKernel& kernel : kernels) {
        if (kernel.device == device->info().id) load_hot_kernel(*device, kernel);
      }
    }).detach();
  }
  FillQueue::of_server().add(std::move(fills));
  since_saved_.emplace();
}

void HotSetFile::save() {
  if ((since_saved_ && since_saved_->nanoseconds() < kSavingPeriodNs) ||
      FillQueue::of_server().has(FillReason::Restart))
    return;
  uint64_t edition = 0;
  for (Device* device : devices_.usable())
    edition += device->residency().edition() + device->programs().built_keys(kHotKernels).size();
  if (std::exchange(saved_edition_, edition) == edition) return;

  HotSet hot;
  for (Device* device : devices_.usable()) {
    device->residency().describe(hot);
    for (Fill& fill : hot.fills)
      fill.device = fill.device.empty() ? device->info().id : fill.device;
    for (const std::string& key : device->programs().built_keys(kHotKernels))
      hot.kernels.push_back(
          {device->info().id, key, device->records().find_or_add(key)->saved_sizes()});
  }
  since_saved_.emplace();
  if (hot.fills.empty()) return remove();
  const std::filesystem::path draft = path_.string() + ".new";
  std::error_code ignored;
  if ((std::ofstream(draft, std::ios::binary) << encode_hot_set(hot)).flush())
    std::filesystem::rename(draft, path_, ignored);
}

void HotSetFile::remove() {
  saved_edition_ = UINT64_MAX;
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace offload
