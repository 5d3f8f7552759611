#pragma once

#include <cstdint>

namespace offload {

// The interpreter is built once for a device, and runs any pipeline. A fused kernel is faster, but
// is built for one pipeline. Both write to the same sinks, so a step can change between launches.
enum class KernelTier : uint8_t { Interpreted, Fused };

// How long some launches have taken in each tier.
struct TierTimes {
  uint64_t interpreted_ns = 0;
  uint64_t fused_ns = 0;

  void add(const TierTimes& more) {
    interpreted_ns += more.interpreted_ns;
    fused_ns += more.fused_ns;
  }
};

}  // namespace offload
