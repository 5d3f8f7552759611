#include <algorithm>
#include <bit>

#include "columns/group_merger.h"
#include "server/exec/row_list.h"
#include "server/sinks.h"

namespace offload {
namespace {

// A GPU's replicas are for tables so small that work-items collide, and should stay in its cache.
constexpr uint64_t kMaxGpuReplicas = 2048;
constexpr uint64_t kMaxGpuReplicaBytes = 16 << 20;
// A replica must be cleared and merged, which pays only if this many rows go to each of its slots.
constexpr uint64_t kRowsPerSlot = 4;
// For an expression the planner often guesses that every row is a group.
constexpr uint64_t kMaxTrustedEstimate = 1 << 18;
constexpr uint64_t kUntrustedGroups = 1 << 11;
// Kernels count a table's words in 32 bits.
constexpr size_t kMaxTableBytes = size_t{16} << 30;
// A CPU driver fills a buffer with one thread.
constexpr size_t kMaxCpuFillBytes = 1 << 20;
// A limb grows by less than 2^32 a row.
constexpr uint64_t kMaxRows = uint64_t{1} << 30;
// The backend joins this many groups sooner than three more launches would.
constexpr uint64_t kFewGroups = 4096;

// Each launch has hash tables of its own (kernels/operators/groups.cl), whose groups then go to a list. The
// planner's estimate is only a modest start for their size, because clearing a table that is too
// large costs more than outgrowing one that is too small.
class GroupSink final : public Sink {
 public:
  GroupSink(Device& device, const OpenScan& request)
      : device_(device),
        shape_(request.pipeline.groups),
        is_shared_(request.shape == KernelShape::Gpu),
        top_(request.top),
        max_bytes_(std::min(top_.count != 0 ? kMaxTableBytes : kMaxResultBytes,
                            device.scratch().largest() / 2)),
        estimate_(request.expected_groups),
        expected_groups_(request.expected_groups < kMaxTrustedEstimate ? request.expected_groups
                                                                       : kUntrustedGroups),
        list_(device.scratch(), shape_.words, 2 * max_bytes_) {}

  SinkTarget prepare(Lane& lane, uint64_t rows, size_t tasks) override {
    if (list_.rows() > std::max(16 * kFewGroups, 2 * distinct_)) join_equal_groups(lane);
    launch_rows_ = rows;
    slots_ = std::min(max_slots(),
                      std::max(least_slots_, std::bit_ceil(2 * std::min(expected_groups_, rows))));
    const uint64_t bytes = slots_ * list_.row_bytes();
    // A CPU driver hands its threads work-groups in twos and threes, so one for each is too few.
    const uint64_t most = is_shared_ ? std::min(kMaxGpuReplicas, kMaxGpuReplicaBytes / bytes)
                                     : std::min({uint64_t{2} * device_.info().compute_units,
                                                 uint64_t{tasks}, max_bytes_ / bytes});
    // One that keeps a core from idling pays sooner.
    const uint64_t cores = is_shared_ ? 0 : device_.info().compute_units;
    const uint64_t paying =
        std::max(rows / (kRowsPerSlot * slots_), std::min(cores, rows / slots_));
    replicas_ = std::max<uint64_t>(1, std::min(most, paying));

    list_.reserve(lane, list_.rows() + uint64_t{slots_} * replicas_);
    make_tables(lane);
    return {tables_->buffer, slots_, replicas_, {}, 0, list_.target().header};
  }

  void follow(Lane& lane) override {
    if (replicas_ > 1) merge(lane, cl::Buffer());
    merge(lane, list_.buffer());
  }

  bool make_room(Lane& /*lane*/, const OutputHeader& /*header*/) override {
    least_slots_ = std::max(uint64_t{8} * slots_,
                            slots_ < kMaxTrustedEstimate ? 0 : std::bit_ceil(launch_rows_ / 4));
    // A GPU clears a large table sooner than it fills a small one again.
    if (is_shared_)
      least_slots_ =
          std::max(least_slots_, std::bit_ceil(std::min(2 * estimate_, launch_rows_ / 16)));
    return slots_ < max_slots();
  }

  void accept(Lane& /*lane*/, const OutputHeader& header) override {
    const bool is_distinct = list_.rows() == 0 && header.flagged == 0;
    list_.resize(header.rows);
    if (is_distinct) distinct_ = list_.rows();
    rows_ += std::max(launch_rows_, *std::ranges::max_element(header.joined));
    if (rows_ > 2 * kMaxRows) throw TooLarge{};
    tables_.reset();
  }

  // Rechecks cannot wait, and must go with the groups of the same rows.
  void finish_job(Lane& lane, JobState& job) override {
    const bool is_full = rows_ > kMaxRows || distinct_ * list_.row_bytes() > max_bytes_ / 2;
    job.result.holds_groups = !job.request.collects && job.entries.empty() && !is_full;
    if (job.result.holds_groups) return;

    const bool takes_top = top_.count != 0 && job.request.is_whole && job.entries.empty() &&
                           !has_returned_groups_ && list_.rows() > 2 * uint64_t{top_.count};
    if (takes_top || list_.rows() > kFewGroups) join_equal_groups(lane);
    if (takes_top) {
      return_first_groups(lane, job.result);
    } else {
      job.result.words = all_groups(lane, list_);
      job.result.aggregated = rows_in_groups(shape_, job.result.words);
    }
    list_.resize(0);
    distinct_ = rows_ = 0;
    has_returned_groups_ = true;
  }

 private:
  [[nodiscard]] uint64_t max_slots() const {
    return std::bit_floor(max_bytes_ / list_.row_bytes());
  }
  [[nodiscard]] cl_uint4 ends() const { return {{shape_.keys, shape_.sums, shape_.words}}; }

  template <typename... Arguments>
  void run(Lane& lane, const char* kernel, size_t count, const Arguments&... arguments) {
    const Library& library = device_.programs().library();
    lane.run(library.program, kernel, library.grid_for(count), arguments...);
  }

  void make_tables(Lane& lane) {
    const cl_ulong words = uint64_t{slots_} * replicas_ * shape_.words;
    const size_t bytes = words * sizeof(cl_ulong);
    tables_ = device_.scratch().take(bytes);
    if (device_.info().is_gpu || bytes <= kMaxCpuFillBytes) return lane.clear(tables_, bytes);
    run(lane, "clear_groups", words, lane.use(tables_), words);
  }

  void merge(Lane& lane, const cl::Buffer& list) {
    run(lane, "merge_groups", size_t{slots_} * replicas_, lane.output(), tables_->buffer, slots_,
        replicas_, cl_uint{is_shared_}, ends(), list);
  }

  void join_equal_groups(Lane& lane) {
    if (distinct_ == list_.rows()) return;
    const cl_uint count = list_.rows();
    slots_ = std::bit_ceil(count + count / 2 + 1);
    replicas_ = 1;
    make_tables(lane);
    run(lane, "insert_groups", count, lane.start_output({}), tables_->buffer, slots_, ends(),
        list_.buffer(), count);
    merge(lane, list_.buffer());
    const OutputHeader header = lane.read_output();
    if (header.overflow != 0) throw TooLarge{};
    list_.resize(distinct_ = header.rows);
    tables_.reset();
  }

  static std::vector<uint64_t> all_groups(Lane& lane, const RowList& list) {
    if (list.bytes() > kMaxResultBytes) throw TooLarge{};
    return list.read(lane);
  }

  void return_first_groups(Lane& lane, JobResult& result) {
    const cl_uint count = list_.rows();
    const std::span<const std::byte> bytes = bytes_of(top_.measures);
    const Scratch measures = device_.scratch().take(bytes.size());
    lane.write(measures->buffer, 0, bytes);

    const Library& library = device_.programs().library();
    const size_t wanted = std::max({size_t{4} * top_.count, size_t{count} / 1024,
                                    std::min<size_t>(count / 16, 16 * library.group_size)});
    const Grid grid{(wanted + library.group_size - 1) / library.group_size, library.group_size};
    std::vector<std::array<int64_t, 2>> samples(grid.items());
    const Scratch sampled = device_.scratch().take(std::span(samples).size_bytes());
    lane.run(library.program, "sample_groups", grid, lane.start_output({}), list_.buffer(), count,
             ends(), measures->buffer, sampled->buffer);
    lane.read(sampled->buffer, 0, std::as_writable_bytes(std::span(samples)));
    const auto last = samples.begin() + top_.count - 1;
    std::nth_element(samples.begin(), last, samples.end());

    RowList selected(device_.scratch(), shape_.words, 2 * max_bytes_);
    selected.reserve(lane, count);
    run(lane, "select_groups", count, lane.output(), list_.buffer(), count, ends(),
        measures->buffer, std::bit_cast<cl_long2>(*last), top_.keeps_ties ? count : top_.count,
        selected.buffer());
    const OutputHeader header = lane.read_output();
    selected.resize(header.rows);
    result.words = all_groups(lane, selected);
    result.aggregated = header.joined[0];
  }

  Device& device_;
  GroupShape shape_;
  bool is_shared_;
  TopOrder top_;
  uint64_t max_bytes_;  // of a launch's tables
  uint64_t estimate_;
  uint64_t expected_groups_;
  // A CPU mispredicts every collision, and a GPU wants room for replicas in local memory.
  uint64_t least_slots_ = is_shared_ ? 16 : 512;

  Scratch tables_;
  uint32_t slots_ = 0;
  uint32_t replicas_ = 0;
  uint64_t launch_rows_ = 0;

  RowList list_;
  uint64_t distinct_ = 0;  // the list's length when it last had no two equal keys
  uint64_t rows_ = 0;      // that its groups stand for, at most
  bool has_returned_groups_ = false;
};

}  // namespace

std::unique_ptr<Sink> make_group_sink(Device& device, const OpenScan& request) {
  return std::make_unique<GroupSink>(device, request);
}

}  // namespace offload
