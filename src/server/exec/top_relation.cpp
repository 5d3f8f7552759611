#include <algorithm>
#include <numeric>

#include "columns/arguments.h"
#include "server/exec/relation.h"
#include "server/exec/top_rows.h"
#include "server/service/require.h"

namespace offload {
namespace {

constexpr uint64_t kFirstRows = 1 << 15;
constexpr uint64_t kFirstHeapBytes = 4 << 20;
// A top N's candidates are kept in the server's own memory.
constexpr size_t kMaxCandidateBytes = size_t{64} << 20;
// Each launch finds about N times this many rows that beat the threshold.
constexpr uint32_t kLaunchGrowth = 16;
constexpr uint32_t kSampleRows = 1024;
constexpr uint32_t kSampleTasks = 16;

// The server reads each launch's rows, and tightens the threshold for the next. Their texts stay on
// the device.
class TopRelation final : public Relation {
 public:
  TopRelation(Device& device, const RelationPlan& plan, KernelShape shape)
      : Relation(device, plan, std::nullopt),
        words_(plan.layout.words()),
        top_(plan.top),
        useful_tasks_(1 + 2 * plan.top.count / task_rows(shape)) {
    require(plan.top.count <= kMaxTopRows && plan.top.rank_words <= kMaxRankWords &&
                plan.top.first_word + 2 * plan.top.rank_words <= words_,
            "The top rows cannot be ranked.");
  }

  [[nodiscard]] size_t useful_tasks() const override { return useful_tasks_; }

  // In a table that is in the wrong order, every launch would beat the threshold with all its rows.
  void arrange(std::vector<Task>& tasks) override {
    if (tasks.size() <= useful_tasks_) return;
    size_t stride = tasks.size() * 618 / 1000;
    while (std::gcd(stride, tasks.size()) != 1) ++stride;
    const std::vector<Task> ordered = tasks;
    for (size_t index = 0; index < tasks.size(); ++index)
      tasks[index] = ordered[index * stride % tasks.size()];
    // Every row of the first launch comes to the server. Neighbours are often alike, so that sample
    // has a few rows from each of several tasks.
    const uint32_t rows = std::max(kSampleRows, kLaunchGrowth * plan_.top.count);
    if (tasks_done_ != 0 || rows >= tasks.front().end - tasks.front().begin) return;
    useful_tasks_ = std::min<size_t>(kSampleTasks, tasks.size());
    is_sampling_ = true;
    for (size_t index = 0; index < useful_tasks_; ++index) {
      Task rest = tasks[index];
      rest.begin = tasks[index].end =
          std::min<uint32_t>(rest.end, rest.begin + rows / useful_tasks_);
      if (rest.begin < rest.end) tasks.push_back(rest);
    }
  }

  void set_arguments(std::span<int64_t> arguments) const override {
    const size_t slots = size_t{plan_.top.threshold_slot} + plan_.top.rank_words + 1;
    require(arguments.size_bytes() >= slots * sizeof(ArgumentSlot), "The threshold has no slots.");
    top_.set_threshold(arguments);
  }

  SinkTarget prepare(CommandQueue& queue, uint64_t /*rows*/, size_t tasks) override {
    launch_tasks_ = tasks;
    list_.reserve_toward(queue, {kFirstRows, layout().texts.any() ? kFirstHeapBytes : 0});
    return list_.target();
  }

  bool make_room(CommandQueue& queue, const OutputHeader& header) override {
    if (header.rows * list_.row_bytes() > kMaxCandidateBytes / 2) return false;
    return Relation::make_room(queue, header);
  }

  void accept(CommandQueue& queue, const OutputHeader& header) override {
    Relation::accept(queue, header);
    const std::vector<int64_t> found = list_.read(queue);
    list_.resize(1, list_.heap_bytes());
    for (size_t at = 0; at < found.size(); at += words_, ++serial_) {
      const std::span row = std::span(found).subspan(at, words_);
      top_.add(row, serial_);
      if (!top_.is_needed(row, serial_)) continue;
      candidates_.insert(candidates_.end(), row.begin(), row.end());
      serials_.push_back(serial_);
    }
    if (std::span(candidates_).size_bytes() > kMaxCandidateBytes) drop_beaten_rows();
    if (std::span(candidates_).size_bytes() > kMaxCandidateBytes)
      throw TooLarge{"too many rows tie for the last place of a top N"};
    tasks_done_ += std::exchange(is_sampling_, false) ? 1 : launch_tasks_;
    useful_tasks_ = std::max(useful_tasks_, size_t{kLaunchGrowth} * tasks_done_);
  }

  // Rows that came from another device are in the list, and may sort anywhere.
  uint64_t drop_first(uint64_t count) override {
    if (count <= size() || serials_.empty()) return 0;
    drop_beaten_rows();
    const size_t before = serials_.size();
    const std::vector<bool> is_early = top_.among_first(candidates_, words_, count - size());
    keep_candidates([&](size_t index) { return !is_early[index]; });
    return before - serials_.size();
  }

 private:
  std::span<int64_t> candidate(size_t index) {
    return std::span(candidates_).subspan(index * words_, words_);
  }

  void drop_beaten_rows() {
    keep_candidates(
        [&](size_t index) { return top_.is_needed(candidate(index), serials_[index]); });
  }

  void keep_candidates(const auto& is_kept) {
    size_t kept = 0;
    for (size_t index = 0; index < serials_.size(); ++index) {
      if (!is_kept(index)) continue;
      if (kept != index) std::ranges::copy(candidate(index), candidates_.begin() + kept * words_);
      serials_[kept++] = serials_[index];
    }
    candidates_.resize(kept * words_);
    serials_.resize(kept);
  }

  void finish(CommandQueue& queue) override {
    drop_beaten_rows();
    size_t text_bytes = 0;
    for (size_t at = 0; at < candidates_.size() && layout().texts.any(); ++at) {
      if (layout().texts[at % words_] && !is_marker(candidates_[at]))
        text_bytes += static_cast<uint32_t>(candidates_[at]);
    }
    unused_heap_bytes_ = list_.heap_bytes() - std::min(text_bytes, list_.heap_bytes());
    list_.append(queue, {std::move(candidates_)}, {});
  }

  uint32_t words_;
  TopRows top_;
  size_t useful_tasks_;
  std::vector<int64_t> candidates_;
  std::vector<uint64_t> serials_;
  uint64_t serial_ = 0;
  size_t launch_tasks_ = 0;
  size_t tasks_done_ = 0;
  bool is_sampling_ = false;
};

}  // namespace

std::unique_ptr<Relation> make_top_relation(Device& device, const RelationPlan& plan,
                                            KernelShape shape) {
  return std::make_unique<TopRelation>(device, plan, shape);
}

}  // namespace offload
