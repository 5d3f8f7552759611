#pragma once

#include "lowering/lowering.h"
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
std::vector<ResidentPages> estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                              const std::vector<DeviceInfo>& devices,
                                              uint64_t fingerprint);

}  // namespace offload
