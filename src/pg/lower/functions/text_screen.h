// The host's side of kernels/functions/text_screen.cl.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace offload {

// Stands for each byte that differs from `wanted` only in `ignored` bits.
struct NeedleByte {
  uint8_t wanted;
  uint8_t ignored;
};
using Needle = std::vector<NeedleByte>;

// Returns the bytes of a `text_screen` for the longest needles. Every match must have them all.
std::string screen_for(std::vector<Needle> needles);

}  // namespace offload
