#pragma once

#include <cstdint>

namespace offload {

// A group is a row of 64-bit words: keys, sums and unsigned maxima. These are
// the positions at which each kind ends. The first sum counts the group's rows.
struct GroupShape {
  uint32_t keys = 0;
  uint32_t sums = 0;
  uint32_t words = 0;

  bool operator==(const GroupShape&) const = default;
};

// Key words are stored XORed with this, since 0 marks an empty slot and is a common key.
inline constexpr uint64_t kKeyMask = 0x5bd1e9955f3759df;

}  // namespace offload
