#pragma once

#include <cstdint>
#include <random>

namespace offload {

// The seed is secret, so that nobody can choose keys that collide.
inline uint64_t hash_seed() {
  static thread_local std::mt19937_64 random(std::random_device{}());
  return random();
}

}  // namespace offload
