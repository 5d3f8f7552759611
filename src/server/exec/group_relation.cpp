#include <algorithm>
#include <bit>

#include "server/exec/relation.h"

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
constexpr uint64_t kMaxSummedRows = uint64_t{1} << 31;
// So few rows take less memory than merging them would take time.
constexpr uint64_t kFewGroups = 1 << 16;

// Each launch has hash tables of its own (kernels/operators/groups.cl), whose groups then go to the
// list. The planner's estimate is only a modest start for their size, because clearing a table that
// is too large costs more than outgrowing one that is too small.
class GroupRelation final : public Relation {
 public:
  GroupRelation(Device& device, const RelationPlan& plan, KernelShape shape,
                std::optional<uint64_t> last_rows)
      : Relation(device, plan, last_rows),
        shape_(plan.layout.shape),
        is_shared_(shape == KernelShape::Gpu),
        max_bytes_(std::min(kMaxTableBytes, device.scratch().largest() / 2)),
        expected_groups_(last_rows.value_or(
            plan.expected_rows < kMaxTrustedEstimate ? plan.expected_rows : kUntrustedGroups)) {}

  SinkTarget prepare(CommandQueue& queue, uint64_t rows, size_t tasks) override {
    if (size() > std::max(kFewGroups, 2 * distinct_)) merge_equal_groups(queue);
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
    list_.reserve(queue, list_.rows() + uint64_t{slots_} * replicas_);
    make_tables(queue);
    return {tables_->buffer, slots_, replicas_, {}, 0, list_.target().header};
  }

  void follow(CommandQueue& queue) override {
    if (replicas_ > 1) merge(queue, cl::Buffer());
    merge(queue, list_.buffer());
  }

  bool make_room(CommandQueue& /*queue*/, const OutputHeader& /*header*/) override {
    least_slots_ = std::max(uint64_t{8} * slots_,
                            slots_ < kMaxTrustedEstimate ? 0 : std::bit_ceil(launch_rows_ / 4));
    // A GPU clears a large table sooner than it fills a small one again.
    if (is_shared_) {
      least_slots_ = std::max(least_slots_,
                              std::bit_ceil(std::min(2 * plan_.expected_rows, launch_rows_ / 16)));
    }
    return slots_ < max_slots();
  }

  void accept(CommandQueue& /*queue*/, const OutputHeader& header) override {
    const bool is_distinct = size() == 0 && header.flagged == 0;
    list_.resize(header.rows);
    if (is_distinct) distinct_ = size();
    summed_rows_ += *std::ranges::max_element(header.counted);
    if (summed_rows_ > kMaxSummedRows) throw TooLarge{};
    tables_.reset();
  }

 private:
  // Without GROUP BY there is a group even for no rows.
  void finish(CommandQueue& queue) override {
    if (shape_.keys == 1 && size() == 0) add(queue, {std::vector<int64_t>(shape_.words)});
    if (size() > 1) merge_equal_groups(queue);
  }

  [[nodiscard]] uint64_t max_slots() const {
    return std::bit_floor(max_bytes_ / list_.row_bytes());
  }
  [[nodiscard]] cl_uint4 ends() const { return {{shape_.keys, shape_.sums, shape_.words}}; }

  template <typename... Arguments>
  void run(CommandQueue& queue, const char* kernel, size_t count, const Arguments&... arguments) {
    const Library& library = device_.programs().library();
    queue.run(library.program, kernel, library.grid_for(count), arguments...);
  }

  void make_tables(CommandQueue& queue) {
    const cl_ulong words = uint64_t{slots_} * replicas_ * shape_.words;
    const size_t bytes = words * sizeof(cl_ulong);
    tables_ = device_.scratch().take(bytes);
    if (device_.info().is_gpu || bytes <= kMaxCpuFillBytes) return queue.clear(tables_, bytes);
    run(queue, "clear_groups", words, queue.use(tables_), words);
  }

  void merge(CommandQueue& queue, const cl::Buffer& list) {
    run(queue, "merge_groups", size_t{slots_} * replicas_, queue.output(), tables_->buffer, slots_,
        replicas_, cl_uint{is_shared_}, ends(), list);
  }

  void merge_equal_groups(CommandQueue& queue) {
    if (distinct_ == size()) return;
    const cl_uint count = size();
    slots_ = std::bit_ceil(count + count / 2 + 1);
    replicas_ = 1;
    make_tables(queue);
    run(queue, "insert_groups", count, queue.start_output({.rows = 1}), tables_->buffer, slots_,
        ends(), list_.buffer(), count);
    merge(queue, list_.buffer());
    const OutputHeader header = queue.read_output();
    if (header.overflow != 0) throw TooLarge{};
    list_.resize(header.rows);
    distinct_ = size();
    tables_.reset();
  }

  GroupShape shape_;
  bool is_shared_;
  uint64_t max_bytes_;  // of a launch's tables
  uint64_t expected_groups_;
  // A CPU mispredicts every collision, and a GPU wants room for replicas in local memory.
  uint64_t least_slots_ = is_shared_ ? 16 : 512;
  Scratch tables_;
  uint32_t slots_ = 0;
  uint32_t replicas_ = 0;
  uint64_t launch_rows_ = 0;
  uint64_t distinct_ = 0;  // the list's length when it last had no two equal keys
  uint64_t summed_rows_ = 0;
};

}  // namespace

std::unique_ptr<Relation> make_group_relation(Device& device, const RelationPlan& plan,
                                              KernelShape shape,
                                              std::optional<uint64_t> last_rows) {
  return std::make_unique<GroupRelation>(device, plan, shape, last_rows);
}

}  // namespace offload
