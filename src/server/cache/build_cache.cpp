#include "server/cache/build_cache.h"

#include <algorithm>

namespace offload {
namespace {

constexpr size_t kMaxBuildKeys = 512;
// A long list of constants makes a key that is not worth its memory.
constexpr size_t kMaxBuildKeyBytes = 64 << 10;

}  // namespace

BuildCache::Build BuildCache::find(const std::string& key) {
  if (key.size() > kMaxBuildKeyBytes) return {};
  const std::lock_guard lock(mutex_);
  if (entries_.size() == kMaxBuildKeys && !entries_.contains(key)) {
    drop(std::ranges::min_element(entries_, {}, [](const auto& other) {
      return std::pair(other.second.is_repeated, other.second.last_use);
    }));
  }
  const auto [entry, is_new] = entries_.try_emplace(key);
  entry->second.is_repeated = !is_new;
  entry->second.last_use = Clock::now();
  return entry->second.build;
}

void BuildCache::keep(const std::string& key, Build build, size_t most_bytes) {
  const std::lock_guard lock(mutex_);
  drop_unwanted(Clock::time_point::min());
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || !entry->second.is_repeated || entry->second.build.relation ||
      build.bytes > most_bytes)
    return;
  while (bytes_ + build.bytes > most_bytes) drop_oldest_build();
  bytes_ += build.bytes;
  entry->second.build = std::move(build);
}

bool BuildCache::drop_oldest() {
  const std::lock_guard lock(mutex_);
  return drop_oldest_build();
}

void BuildCache::drop_idle(std::chrono::seconds idle_for) {
  const std::lock_guard lock(mutex_);
  drop_unwanted(Clock::now() - idle_for);
}

void BuildCache::drop_unwanted(Clock::time_point used_before) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->second.last_use < used_before ||
        std::ranges::any_of(entry->second.build.sources, &std::weak_ptr<const void>::expired))
      drop(entry);
  }
}

size_t BuildCache::bytes() {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void BuildCache::drop(Entries::iterator entry) {
  bytes_ -= entry->second.build.bytes;
  entries_.erase(entry);
}

bool BuildCache::drop_oldest_build() {
  if (bytes_ == 0) return false;
  drop(std::ranges::min_element(entries_, {}, [](const auto& other) {
    return std::pair(other.second.build.bytes == 0, other.second.last_use);
  }));
  return true;
}

}  // namespace offload
