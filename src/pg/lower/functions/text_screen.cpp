#include "pg/lower/functions/text_screen.h"

#include <algorithm>

#include "common/kernel_structs.h"

namespace offload {

std::string screen_for(std::vector<Needle> needles) {
  std::erase_if(needles, [](const Needle& needle) { return needle.empty(); });
  std::ranges::stable_sort(needles, std::greater(), &Needle::size);
  needles.resize(std::min<size_t>(needles.size(), SCREEN_NEEDLES));
  kernel::text_screen screen{};
  for (const Needle& needle : needles) {
    kernel::screen_needle& stored = screen.needles[screen.needle_count++];
    stored.size = std::min<size_t>(needle.size(), UINT8_MAX);
    for (size_t probe = 0; probe < NEEDLE_PROBES; ++probe) {
      const size_t place = stored.places[probe] = probe * (stored.size - 1) / (NEEDLE_PROBES - 1);
      stored.wanted[probe] = needle[place].wanted;
      stored.ignored[probe] = needle[place].ignored;
    }
  }
  return {reinterpret_cast<const char*>(&screen), sizeof screen};
}

}  // namespace offload
