#pragma once

#include <span>

#include "protocol/messages.h"
#include "server/exec/launch.h"

namespace offload {

// What a job's launches have found, besides what its sink holds.
struct JobState {
  const RunJob& request;
  std::span<const PageLayout* const> layouts;  // by batch number
  std::vector<MatchEntry> entries;
  JobResult result;
};

// The server's side of what a kernel does with the rows that it keeps. A launch counts only once it
// is accepted, so any can be repeated. All may throw TooLarge.
class Sink {
 public:
  virtual ~Sink() = default;

  // How many tasks the next launch should have at most.
  [[nodiscard]] virtual size_t useful_tasks() const { return SIZE_MAX; }
  virtual void arrange(std::vector<Task>& /*tasks*/) const {}
  virtual void set_arguments(std::span<int64_t> /*arguments*/) const {}

  virtual SinkTarget prepare(Lane& lane, uint64_t rows, size_t tasks) = 0;
  // Enqueues what must follow the kernel.
  virtual void follow(Lane& /*lane*/) {}
  // After an overflow. Returns false if only a smaller launch can help.
  virtual bool make_room(Lane& lane, const OutputHeader& header) = 0;
  virtual void accept(Lane& lane, const OutputHeader& header) = 0;
  virtual void finish_job(Lane& /*lane*/, JobState& /*job*/) {}
};

// A message holds no more than this of groups or rows.
inline constexpr size_t kMaxResultBytes = size_t{128} << 20;

}  // namespace offload
