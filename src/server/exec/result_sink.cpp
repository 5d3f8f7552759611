#include <algorithm>
#include <bit>
#include <numeric>

#include "server/exec/matches.h"
#include "server/exec/row_list.h"
#include "server/sinks.h"
#include "server/exec/top_rows.h"

namespace offload {
namespace {

constexpr uint64_t kFirstRows = 1 << 15;
constexpr size_t kMaxBytes = kMaxResultBytes / 2;
// Each launch of a top N finds about N times this many rows that beat the threshold.
constexpr size_t kLaunchGrowth = 16;

class ResultSink final : public Sink {
 public:
  ResultSink(Device& device, const OpenScan& request)
      : words_(request.pipeline.rows.words),
        returns_rows_(request.pipeline.joins > 0),
        order_(request.top),
        list_(device.scratch(), words_, std::min(kMaxBytes, device.scratch().largest())) {
    if (order_.count == 0) return;
    top_.emplace(order_);
    useful_tasks_ = 1 + 2 * order_.count / task_rows(request.shape);
  }

  [[nodiscard]] size_t useful_tasks() const override { return useful_tasks_; }

  // In a table that is in the wrong order, every launch would beat the threshold with all its rows.
  void arrange(std::vector<Task>& tasks) const override {
    if (!top_ || tasks.size() <= useful_tasks_) return;
    size_t stride = tasks.size() * 618 / 1000;
    while (std::gcd(stride, tasks.size()) != 1) ++stride;
    const std::vector<Task> ordered = tasks;
    for (size_t index = 0; index < tasks.size(); ++index)
      tasks[index] = ordered[index * stride % tasks.size()];
  }

  void set_arguments(std::span<int64_t> arguments) const override {
    if (top_) top_->set_threshold(arguments);
  }

  SinkTarget prepare(Lane& lane, uint64_t /*rows*/, size_t tasks) override {
    launch_tasks_ = tasks;
    list_.reserve(lane, std::min(kFirstRows, list_.max_rows()), heap_bytes_);
    list_.resize(0, heap_bytes_);
    return list_.target();
  }

  // Rows that reserved their places before the overflow are whole, but which they are is not known
  // if the heap ran out, and a row of a join may yet be rechecked.
  bool make_room(Lane& lane, const OutputHeader& header) override {
    const SinkTarget room = list_.target();
    if (top_ && !returns_rows_ && room.slots > kBatchRows + order_.count) {
      list_.resize(room.slots - kBatchRows);
      const bool has_tightened = top_->tighten_by(list_.read(lane), words_);
      list_.resize(0);
      if (has_tightened && ++tightenings_ <= kMaxTightenings) return true;
    }
    if (top_ && header.rows > list_.max_rows() / 2) return false;
    list_.grow_past(lane, header);
    return true;
  }

  void accept(Lane& lane, const OutputHeader& header) override {
    list_.resize(header.rows, heap_bytes_ = header.heap_bytes);
    const std::vector<uint64_t> found = list_.read(lane);
    for (size_t at = 0; at < found.size(); at += words_) {
      const std::span row = std::span(found).subspan(at, words_);
      if (top_) top_->add(row, serial_);
      if (!top_ || top_->is_needed(row, serial_)) {
        rows_.insert(rows_.end(), row.begin(), row.end());
        serials_.push_back(serial_);
      }
      ++serial_;
    }
    list_.resize(0, heap_bytes_);
    if (std::span(rows_).size_bytes() > kMaxBytes) throw TooLarge{};
    if (top_)
      useful_tasks_ = std::max(useful_tasks_, kLaunchGrowth * (tasks_done_ += launch_tasks_));
    tightenings_ = 0;
  }

  void finish_job(Lane& lane, JobState& job) override {
    // Row by row, so that kept rows can go between rechecks.
    for (const MatchEntry& entry : std::exchange(job.entries, {})) {
      for (uint32_t bits = entry.rows; bits != 0; bits &= bits - 1)
        job.entries.push_back({entry.batch, entry.first_row + std::countr_zero(bits), 1, 1});
    }
    std::vector<std::pair<uint64_t, size_t>> places;  // in the heap, and in rows_
    for (size_t index = 0; index < serials_.size(); ++index) {
      const std::span row = std::span(rows_).subspan(index * words_, words_);
      if (top_ && !top_->is_needed(row, serials_[index])) continue;
      places.emplace_back(locate_row(row[0] >> 32, static_cast<uint32_t>(row[0]), job.layouts),
                          index * words_);
      job.entries.push_back(
          {static_cast<uint32_t>(row[0] >> 32), static_cast<uint32_t>(row[0]), 1, 0});
    }
    if (returns_rows_) {
      std::ranges::sort(places);
      job.result.words.reserve(places.size() * words_);
      for (const auto& [position, at] : places) {
        job.result.words.push_back(position);
        job.result.words.insert(job.result.words.end(), rows_.begin() + at + 1,
                                rows_.begin() + at + words_);
      }
      job.result.heap = list_.read_heap(lane);
    }
    rows_.clear();
    serials_.clear();
    list_.resize(0, heap_bytes_ = 0);
  }

 private:
  static constexpr uint32_t kBatchRows = 128;  // SINK_ROWS: the last batch may not have fitted
  static constexpr int kMaxTightenings = 3;

  uint32_t words_;
  bool returns_rows_;
  TopOrder order_;
  RowList list_;
  uint64_t heap_bytes_ = 0;  // the job's texts stay on the device until it ends
  std::vector<uint64_t> rows_;
  std::vector<uint64_t> serials_;
  uint64_t serial_ = 0;

  std::optional<TopRows> top_;
  size_t useful_tasks_ = SIZE_MAX;
  size_t launch_tasks_ = 0;
  size_t tasks_done_ = 0;
  int tightenings_ = 0;
};

}  // namespace

std::unique_ptr<Sink> make_result_sink(Device& device, const OpenScan& request) {
  return std::make_unique<ResultSink>(device, request);
}

}  // namespace offload
