#pragma once

#include "pg/lower/lowering.h"
#include "protocol/messages.h"

namespace offload {

// How much of a table a scan of these columns would find on a device, in shares of its pages.
struct ResidentPages {
  double usable = 0;
  double to_check = 0;  // of those: their LSNs must be read first
  double keepable = 0;  // of the others: the device would keep them
  double demand = 0;    // see Offers
  ProgramState kernel{true};
};

// For each device, from a sample of a large table. With a fingerprint, it also asks about the
// kernel. Nothing is resident if the server does not answer.
class ResidencyEstimate {
 public:
  ResidencyEstimate(Oid table, const std::vector<ColumnSource>& columns,
                    const std::vector<DeviceInfo>& devices, uint64_t fingerprint);
  ResidencyEstimate(const ResidencyEstimate&) = delete;
  ResidencyEstimate& operator=(const ResidencyEstimate&) = delete;
  ~ResidencyEstimate() { std::erase(unasked, this); }

  // The first call asks the server, in one round trip for all estimates that have been made.
  const ResidentPages& on_device(size_t position);

 private:
  static void ask_for_all();

  static inline std::vector<ResidencyEstimate*> unasked;
  std::optional<ScanToSurvey> question_;
  std::vector<ResidentPages> found_;
};

}  // namespace offload
