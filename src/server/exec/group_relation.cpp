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
// A table has at least this many slots, which leaves room for replicas in local memory.
constexpr uint64_t kLeastSlots = 16;
// For an expression the planner often guesses that every row is a group.
constexpr uint64_t kMaxTrustedEstimate = 1 << 18;
constexpr uint64_t kUntrustedGroups = 1 << 11;
// Kernels count a table's words in 32 bits.
constexpr size_t kMaxTableBytes = size_t{16} << 30;
// So few rows take less memory than merging them would take time.
constexpr uint64_t kFewGroups = 1 << 16;
// The list is merged before its end only once it may be this many times too long.
constexpr uint64_t kMergeFactor = 4;
// What a launch may add to the list at first, and the factor by which that grows.
constexpr uint64_t kFirstRoomBytes = 4 << 20;
constexpr uint64_t kGrowth = 8;

// Launches append groups to the list, through hash tables of their own
// (kernels/operators/groups.cl). The planner's estimate is only a modest start for all sizes,
// because clearing a table that is too large costs more than outgrowing one that is too small.
class GroupRelation final : public Relation {
 public:
  GroupRelation(Device& device, const RelationPlan& plan, KernelShape shape,
                std::optional<RelationSizes> last)
      : Relation(device, plan, last),
        shares_tables_(shape == KernelShape::Gpu),
        expected_groups_(last                                       ? last->rows
                         : plan.expected_rows < kMaxTrustedEstimate ? plan.expected_rows
                                                                    : kUntrustedGroups),
        room_{kFirstRoomBytes / list_.row_bytes(), plan.layout.texts.any() ? kFirstRoomBytes : 0} {}

  SinkTarget prepare(CommandQueue& queue, uint64_t rows, size_t tasks) override {
    if (size() > std::max(kFewGroups, kMergeFactor * std::max(distinct_, expected_groups_)))
      shorten_list(queue);
    launch_rows_ = rows;
    shares_tables_ ? size_shared_tables() : size_private_tables(tasks);
    take_tables();
    if (shares_tables_ && slots_ != 0) clear_tables(queue);

    Room wanted{list_.rows() + std::min(room_.rows, rows) + (shares_tables_ ? slots_ : replicas_),
                list_.heap_bytes() + room_.heap_bytes};
    if (last_) {
      wanted.rows = std::max(wanted.rows, last_->most_rows + last_->most_rows / 8);
      wanted.heap_bytes =
          std::max(wanted.heap_bytes, last_->most_heap_bytes + last_->most_heap_bytes / 8);
    }
    list_.reserve_toward(queue, wanted);
    SinkTarget target = list_.target();
    target.tables = queue.use(tables_);
    target.slots = slots_;
    target.replicas = replicas_;
    return target;
  }

  void follow(CommandQueue& queue) override {
    if (shares_tables_ && slots_ != 0) empty_tables(queue);
    tables_.reset();
  }

  // A launch stops soon after it overflows, so its counts are only a lower bound.
  bool make_room(CommandQueue& queue, const OutputHeader& header) override {
    const uint64_t rows = header.rows - list_.rows();
    const uint64_t heap_bytes = header.heap_bytes - list_.heap_bytes();
    expected_groups_ = std::max({kGrowth * expected_groups_, rows,
                                 std::min(plan_.expected_rows, launch_rows_ / (4 * kGrowth))});
    room_.rows = std::max(2 * rows, std::min(kGrowth * rows, launch_rows_));
    room_.heap_bytes = std::max(room_.heap_bytes, (heap_bytes / rows + 1) * room_.rows);
    list_.reserve_toward(queue, {list_.rows() + room_.rows, list_.heap_bytes() + room_.heap_bytes});
    const SinkTarget now = list_.target();
    if (header.rows <= now.capacity && header.heap_bytes <= now.heap_size) return true;
    // Without this test a list that is nearly full would be merged for every few rows.
    if (size() <= distinct_ + distinct_ / 4) return false;
    shorten_list(queue);
    return true;
  }

  void accept(CommandQueue& queue, const OutputHeader& header) override {
    const bool is_distinct = size() == 0 && header.flagged == 0;
    Relation::accept(queue, header);
    if (is_distinct) distinct_ = size();
    summed_rows_ += *std::ranges::max_element(header.counted);
    if (summed_rows_ > kMaxSummedRows) throw TooLarge{};
  }

  void remove_ties(CommandQueue& queue, const TakeTies& take) override {
    note_peak();
    if (size() > 1) merge_equal_groups(device_, queue, list_, layout(), take);
    distinct_ = size();
  }

 private:
  using Room = RowList::Room;

  void finish(CommandQueue& queue) override {
    if (layout().has_one_group && size() == 0) {
      std::vector<int64_t> words(layout().words());
      for (size_t word = 0; word < words.size(); ++word)
        words[word] = layout().texts[word] ? kNullCell : 0;
      add(queue, {std::move(words)});
    }
    merge(queue);
  }

  // Rows go straight to the list if most keys are new.
  void size_shared_tables() {
    const uint64_t groups = std::min(expected_groups_, launch_rows_);
    const uint64_t most_bytes = std::min(kMaxTableBytes, device_.scratch().largest() / 4);
    slots_ = std::min(std::bit_floor(most_bytes / list_.row_bytes()),
                      std::max(kLeastSlots, std::bit_ceil(2 * groups)));
    replicas_ = std::max<uint64_t>(
        1, std::min({kMaxGpuReplicas, kMaxGpuReplicaBytes / (slots_ * list_.row_bytes()),
                     launch_rows_ / (kRowsPerSlot * slots_)}));
    if (groups <= kFewGroups || (2 * groups <= launch_rows_ && groups < slots_)) return;
    slots_ = 0;
    replicas_ = 1;
  }

  // A work-group uses as much of its table as pays, so this is only a limit. A table beyond the
  // cache can pay only if a core sees each group several times.
  void size_private_tables(size_t tasks) {
    const uint64_t cores = device_.info().compute_units;
    // A CPU driver hands its threads work-groups in twos and threes, so one for each is too few.
    replicas_ = std::min<uint64_t>(2 * cores, tasks);
    const uint64_t repeated = launch_rows_ / cores / 2;
    const uint64_t groups = !last_ ? repeated : expected_groups_ <= repeated ? expected_groups_ : 0;
    const uint64_t most_bytes =
        std::min(kMaxTableBytes, device_.scratch().largest() / 4) / replicas_;
    const uint64_t wanted =
        std::max(std::bit_floor(kCachedWords / layout().words()), std::bit_ceil(2 * groups));
    slots_ = layout().shape.keys == 1
                 ? 0
                 : std::max(kLeastSlots,
                            std::min(wanted, std::bit_floor(most_bytes / list_.row_bytes())));
  }

  [[nodiscard]] size_t table_bytes() const { return list_.row_bytes() * slots_ * replicas_; }

  // Smaller tables only send more rows to the list.
  void take_tables() {
    while (slots_ > kLeastSlots && table_bytes() > device_.scratch().available() / 4) slots_ /= 2;
    tables_ = device_.scratch().take(table_bytes());
  }

  void clear_tables(CommandQueue& queue) {
    const Library& library = device_.programs().library();
    const cl_uint pairs = table_bytes() / sizeof(cl_ulong2);
    queue.run(library.program, "clear_tables", library.grid_for(pairs), queue.use(tables_), pairs);
  }

  void empty_tables(CommandQueue& queue) {
    const Library& library = device_.programs().library();
    const auto run = [&](const char* kernel, const auto&... arguments) {
      queue.run(library.program, kernel, library.grid_for(size_t{slots_} * replicas_),
                queue.output(), tables_->buffer, slots_, replicas_, ends_of(layout().shape),
                arguments...);
    };
    if (replicas_ > 1) run("fold_replicas");
    run("list_groups", list_.buffer(), list_.target().capacity);
  }

  void merge(CommandQueue& queue) {
    if (size() > std::max<uint64_t>(1, distinct_))
      merge_equal_groups(device_, queue, list_, layout(), nullptr);
    distinct_ = size();
  }

  void shorten_list(CommandQueue& queue) {
    note_peak();
    const uint64_t before = size();
    merge(queue);
    if (list_.heap_bytes() != 0 && size() < before - before / 4)
      list_.drop_unused_texts(queue, device_.programs().library(), layout().texts);
  }

  bool shares_tables_;
  uint64_t expected_groups_;
  Room room_;  // the room for what a launch adds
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
                                              std::optional<RelationSizes> last) {
  return std::make_unique<GroupRelation>(device, plan, shape, last);
}

}  // namespace offload
