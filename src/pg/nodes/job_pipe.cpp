#include "pg/nodes/job_pipe.h"

#include "columns/page_set.h"

namespace offload {
namespace {

constexpr size_t kJobsInFlight = 3;

}  // namespace

JobPipe::JobPipe(Connection& connection, const ArgumentBlock* arguments, JobSizing sizing)
    : connection_(connection), arguments_(arguments), sizing_(sizing) {}

void JobPipe::add(const RowGroupUse& use, size_t rows) {
  request_.row_groups.push_back(use);
  open_.resident_rows += rows;
}

void JobPipe::add(const SegmentRangeUse& use, size_t rows) {
  std::vector<SegmentRangeUse>& uses = request_.segment_ranges;
  if (!uses.empty() && uses.back().segment_range == use.segment_range &&
      uses.back().end == use.begin) {
    uses.back().end = use.end;
  } else {
    uses.push_back(use);
  }
  open_.resident_rows += rows;
}

void JobPipe::add(Extractor& extractor, Batch batch) {
  if (buffer_.empty()) {
    settle();
    buffer_ = connection_.lease_buffer();
  }
  const size_t bytes = extractor.max_bytes();
  if (open_.end + bytes > buffer_.size()) {
    if (!request_.batches.empty()) {
      open_.ends_segment = false;
      send();
    }
    open_.begin = open_.end = 0;
  }
  for (size_t index = 0; index < sent_.size(); ++index) {
    if (sent_[index].begin < open_.end + bytes && open_.end < sent_[index].end)
      receive_through(index);
  }
  extractor.flush(batch, buffer_, open_.end);
  open_.pages += batch.layout.pages.size();
  request_.batches.push_back(std::move(batch));
}

bool JobPipe::has_enough() const {
  // The rest of a split segment goes at once, or one split could lead to the next without end.
  if (!sent_.empty() && !sent_.back().ends_segment) return true;
  return open_.pages >= kSegmentBlocks / 2 || open_.resident_rows >= sizing_.resident_rows();
}

void JobPipe::send() {
  if (open_.ends_segment && open_.segments == 0) return;
  if (arguments_ != nullptr) request_.arguments = arguments_->words();
  connection_.send(std::exchange(request_, {}));
  sizing_.after_sending();
  // Jobs take turns at fixed places, so that few pages of the buffer are ever touched.
  const size_t next = ++jobs_sent_ % kJobsInFlight * (kStreamBufferBytes / kJobsInFlight);
  sent_.push_back(std::exchange(open_, {next, next}));
}

bool JobPipe::wants_more() {
  if (sent_.empty()) return true;
  return sent_.size() < kJobsInFlight && !sent_.front().is_answered && !connection_.has_reply();
}

JobPipe::Finished JobPipe::take() {
  receive_through(0);
  Job job = std::move(sent_.front());
  sent_.pop_front();
  return {std::move(job.result), job.segments, job.ends_segment};
}

void JobPipe::settle() {
  if (!sent_.empty()) receive_through(sent_.size() - 1);
}

void JobPipe::receive_through(size_t index) {
  for (size_t earlier = 0; earlier <= index; ++earlier) {
    Job& job = sent_[earlier];
    if (job.is_answered) continue;
    job.result = connection_.receive<JobResult>();
    sizing_.after_receiving(job.result.rows.empty() ? 0 : job.result.rows.back());
    is_cache_full_ = is_cache_full_ || job.result.is_cache_full;
    job.is_answered = true;
  }
}

}  // namespace offload
