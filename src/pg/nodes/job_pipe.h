#pragma once

#include <deque>

#include "columns/arguments.h"
#include "pg/client/connection.h"
#include "pg/nodes/job_sizing.h"
#include "pg/sources/extractor.h"

namespace offload {

// Jobs on their way to the compute server and back, and the stream buffer that they share. The
// backend fills one while the device works on those before it.
class JobPipe {
 public:
  struct Finished {
    JobResult result;
    size_t segments;    // the number of segments that the job completed
    bool ends_segment;  // false if the next job has the rest of a segment
  };

  // With `arguments`, each job takes their present values along.
  JobPipe(Connection& connection, const ArgumentBlock* arguments, JobSizing sizing);

  // Moves the extractor's batch into the open job. If there is no room, that job is sent first.
  void add(Extractor& extractor, Batch batch);
  void add(const RowGroupUse& use, size_t rows);
  void add(const SegmentRangeUse& use, size_t rows);
  void end_segments(size_t count = 1) { open_.segments += count; }
  // Returns how many more resident rows the open job can take.
  [[nodiscard]] size_t room() const {
    return sizing_.resident_rows() - std::min(sizing_.resident_rows(), open_.resident_rows);
  }

  // Returns whether the open job is worth a launch.
  [[nodiscard]] bool has_enough() const;
  void send();
  // No job follows the open one. If it is the first too, the role may reuse what it builds.
  void allow_reuse(Oid role) { request_.reusing_role = jobs_sent_ == 0 ? role : InvalidOid; }
  [[nodiscard]] bool is_starting() const { return sizing_.is_starting(); }
  [[nodiscard]] bool is_busy() const { return !sent_.empty(); }
  [[nodiscard]] bool is_cache_full() const { return is_cache_full_; }

  // Returns whether to fill another job instead of taking a result.
  bool wants_more();
  Finished take();

  // Waits for every reply, after which the connection can be asked something else.
  void settle();

 private:
  struct Job {
    size_t begin = 0;  // the start of the job's part of the stream buffer
    size_t end = 0;
    size_t segments = 0;
    size_t pages = 0;  // the pages that were read from the heap
    size_t resident_rows = 0;
    bool ends_segment = true;
    bool is_answered = false;
    JobResult result;
  };

  void receive_through(size_t index);

  Connection& connection_;
  const ArgumentBlock* arguments_;
  std::span<std::byte> buffer_;
  JobSizing sizing_;
  RunJob request_;
  Job open_;
  std::deque<Job> sent_;
  size_t jobs_sent_ = 0;
  bool is_cache_full_ = false;
};

}  // namespace offload
