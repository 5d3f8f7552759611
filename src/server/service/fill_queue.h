// The fills that wait for the fill worker, and how far those under way have got.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "protocol/fill_messages.h"

namespace offload {

class FillQueue {
 public:
  static FillQueue& of_server();

  void add(std::vector<Fill> fills);
  std::optional<Fill> take(uint32_t database);
  // Returns whether a fill for that reason waits or is under way.
  bool has(FillReason reason);

  // `reporter` stands for a connection.
  void note_progress(const void* reporter, FillProgress progress);
  void forget(const void* reporter);
  std::vector<FillProgress> list();

 private:
  std::mutex mutex_;
  std::list<Fill> waiting_;          // the most urgent fill comes first
  uint32_t unreached_database_ = 0;  // the database whose worker has not said that it has connected
  // The fills under way, by their processes.
  std::map<int32_t, std::pair<const void*, FillProgress>> running_;
};

}  // namespace offload
