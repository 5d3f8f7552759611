#include <algorithm>

#include "server/exec/relation.h"
#include "server/exec/row_sort.h"
#include "server/service/require.h"

namespace offload {
namespace {

// The server adds up the runs' counts of borders, so it wants no more runs than this.
constexpr uint32_t kMaxCountedRuns = 1 << 16;

struct BorderCounts {
  uint32_t peers = 0;
  uint32_t partitions = 0;
};

bool fits_rows(const WindowPlan& window, uint32_t words) {
  const auto is_inside = [&](const kernel::window_pick& pick) {
    return std::max(pick.to_word, pick.from_word) + uint32_t{pick.words} <= words &&
           pick.argument_word < words;
  };
  return window.partition_words <= window.peer_words && window.peer_words <= window.key_words &&
         window.key_words <= MAX_SORT_WORDS && window.pick_count <= MAX_WINDOW_PICKS &&
         std::ranges::all_of(window.picks, is_inside) &&
         std::ranges::all_of(window.keys, [&](const auto& key) { return key.word < words; });
}

// kernels/operators/library_windows.cl has this relation's kernels.
class WindowRelation final : public Relation {
 public:
  WindowRelation(Device& device, const RelationPlan& plan, const WindowPlan& window,
                 std::optional<RelationSizes> last)
      : Relation(device, plan, last), window_(window), library_(device.programs().library()) {
    require(fits_rows(window, plan.layout.words()), "A window does not fit its rows.");
  }

 private:
  struct Borders {
    Scratch numbers;
    Scratch peer_starts;
    Scratch partition_starts;
  };

  void finish(CommandQueue& queue) override {
    if (size() == 0) return;
    const RowSort sort(device_, queue, list_, window_);
    const Borders borders = find_borders(queue, sort);
    const Scratch tree = window_.has_aggregates != 0 ? build_tree(queue, sort) : take(0);
    queue.run(library_.program, "fill_windows", sort.grid_of_runs(sort.run()),
              queue.start_output({}), queue.use(sort.plan()), queue.use(sort.entries()),
              list_.buffer(), ends_of(layout().shape), size(), sort.run(),
              queue.use(borders.numbers), queue.use(borders.peer_starts),
              queue.use(borders.partition_starts), queue.use(tree));
    if (queue.read_output().flagged != 0)
      throw TooLarge{"a frame's border moves back from one row to the next"};
  }

  Scratch take(size_t bytes) { return device_.scratch().take(bytes); }

  Borders find_borders(CommandQueue& queue, const RowSort& sort) {
    const cl::Buffer& plan = sort.plan()->buffer;
    const cl::Buffer& entries = sort.entries()->buffer;
    const cl_uint run = std::max(sort.run(), size() / kMaxCountedRuns + 1);
    std::vector<BorderCounts> counts((size() - 1) / run + 1);
    const Scratch counted = take(std::span(counts).size_bytes());
    queue.run(library_.program, "count_borders", sort.grid_of_runs(run), plan, list_.heap(),
              entries, size(), run, queue.use(counted));
    queue.read(counted->buffer, 0, std::as_writable_bytes(std::span(counts)));
    BorderCounts total;
    for (BorderCounts& own : counts)
      own = std::exchange(total, {total.peers + own.peers, total.partitions + own.partitions});
    queue.write(queue.use(counted), 0, std::as_bytes(std::span(counts)));

    Borders borders{take(size() * sizeof(BorderCounts)),
                    take((total.peers + size_t{1}) * sizeof(cl_uint)),
                    take((total.partitions + size_t{1}) * sizeof(cl_uint))};
    queue.run(library_.program, "list_borders", sort.grid_of_runs(run), plan, list_.heap(), entries,
              size(), run, counted->buffer, queue.use(borders.numbers),
              queue.use(borders.peer_starts), queue.use(borders.partition_starts));
    return borders;
  }

  Scratch build_tree(CommandQueue& queue, const RowSort& sort) {
    const size_t nodes = size_t{size()} + size() / (TREE_FANOUT - 1);
    Scratch tree = take(nodes * (layout().words() - layout().shape.keys) * sizeof(uint64_t));
    queue.run(library_.program, "gather_frame_words", library_.grid_for(size()),
              sort.plan()->buffer, sort.entries()->buffer, list_.buffer(), ends_of(layout().shape),
              size(), queue.use(tree));
    cl_ulong first = 0;
    for (cl_uint count = size(); count >= TREE_FANOUT; first += count, count /= TREE_FANOUT)
      queue.run(library_.program, "total_blocks", library_.grid_for(count / TREE_FANOUT),
                tree->buffer, ends_of(layout().shape), first, count);
    return tree;
  }

  const WindowPlan& window_;
  const Library& library_;
};

}  // namespace

std::unique_ptr<Relation> make_window_relation(Device& device, const RelationPlan& plan,
                                               const WindowPlan& window,
                                               std::optional<RelationSizes> last) {
  return std::make_unique<WindowRelation>(device, plan, window, last);
}

}  // namespace offload
