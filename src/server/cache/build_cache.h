#pragma once

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ir/pipeline.h"

namespace offload {

class Relation;

// Keeps the build sides of joins between queries. A key has all that decides a relation's rows, the
// versions of its resident columns included, so nothing here is ever stale: it is only no longer
// asked for.
class BuildCache {
 public:
  struct Build {
    std::shared_ptr<Relation> relation;            // null if nothing is kept
    std::array<uint64_t, kRowCounters> counted{};  // what the step that filled it counted
    // The resident segments that it was made from. Once one has gone, no key can find it.
    std::vector<std::weak_ptr<const void>> sources;
    size_t bytes = 0;
  };

  // Also notes that the key was asked for.
  Build find(const std::string& key);
  // Does nothing unless the key has been asked for twice, so that queries that come once keep no
  // memory. The builds that were used last stay, up to `most_bytes` together.
  void keep(const std::string& key, Build build, size_t most_bytes);

  // Returns false if there is none.
  bool drop_oldest();
  // Also drops the builds whose sources have gone.
  void drop_idle(std::chrono::seconds idle_for);
  size_t bytes();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    Build build;
    bool is_repeated = false;
    Clock::time_point last_use;
  };
  using Entries = std::map<std::string, Entry>;

  // These functions need the lock.
  void drop_unwanted(Clock::time_point used_before);
  void drop(Entries::iterator entry);
  bool drop_oldest_build();

  std::mutex mutex_;
  Entries entries_;
  size_t bytes_ = 0;
};

}  // namespace offload
