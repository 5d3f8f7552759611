#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "server/device/device.h"
#include "server/exec/group_merge.h"

namespace offload {

class JoinIndex;
class ScheduledQueue;

// Rows on a device, which steps first fill and then read. This class appends what a sink gives it.
// A launch counts only once it is accepted, so any can be repeated. All its functions may throw
// TooLarge.
class Relation {
 public:
  // `last` is how large the relation was when its kernel last ran, if that is known.
  Relation(Device& device, const RelationPlan& plan, std::optional<RelationSizes> last)
      : device_(device), plan_(plan), last_(last), list_(device.scratch(), plan.layout.words()) {}
  virtual ~Relation() = default;

  // Returns how many tasks the next launch should have at most.
  [[nodiscard]] virtual size_t useful_tasks() const { return SIZE_MAX; }
  virtual void arrange(std::vector<Task>& /*tasks*/) {}
  virtual void set_arguments(std::span<int64_t> /*arguments*/) const {}
  virtual SinkTarget prepare(CommandQueue& queue, uint64_t rows, size_t tasks);
  // Enqueues what must follow the kernel.
  virtual void follow(CommandQueue& /*queue*/) {}
  // After an overflow, returns false if only a smaller launch can help.
  virtual bool make_room(CommandQueue& queue, const OutputHeader& header);
  virtual void accept(CommandQueue& queue, const OutputHeader& header);
  // Adds rows that come from the backend.
  virtual void add(CommandQueue& queue, Rows rows);
  virtual void remove_ties(CommandQueue& /*queue*/, const TakeTies& /*take*/) {}

  // Just before it is complete, drops rows that are sure to be among the first `count`, and
  // returns how many.
  virtual uint64_t drop_first(uint64_t /*count*/) { return 0; }

  // Ends the filling, unless that is done.
  void complete(CommandQueue& queue);
  // Builds the index at its first use. The relation must be complete, and several runs may share it
  // then.
  const JoinIndex& index(ScheduledQueue& job, uint32_t key_word, uint32_t filter_word);
  [[nodiscard]] const RowLayout& layout() const { return plan_.layout; }
  [[nodiscard]] const RowList& list() const { return list_; }
  // The list's bytes, less those of texts that are known to belong to no row.
  [[nodiscard]] size_t used_bytes() const { return list_.bytes() - unused_heap_bytes_; }
  [[nodiscard]] const RelationSizes& sizes() const { return sizes_; }
  // The numbers of the rows in the order in which they are returned, or none if any will do.
  [[nodiscard]] std::span<const uint32_t> order() const { return order_; }
  // The rows are numbered from 1 to size().
  [[nodiscard]] uint32_t size() const { return list_.rows() - 1; }

 protected:
  virtual void finish(CommandQueue& queue);
  void note_peak();

  Device& device_;
  RelationPlan plan_;
  std::optional<RelationSizes> last_;
  RelationSizes sizes_;
  RowList list_;
  size_t unused_heap_bytes_ = 0;

 private:
  friend class ProgramRun;  // ProgramRun takes back what a step has appended
  bool is_complete_ = false;
  std::vector<uint32_t> order_;
  std::mutex indexes_mutex_;
  std::map<std::pair<uint32_t, uint32_t>, std::shared_ptr<const JoinIndex>> indexes_;
};

// Makes a relation that has one row for each key.
std::unique_ptr<Relation> make_group_relation(Device& device, const RelationPlan& plan,
                                              KernelShape shape, std::optional<RelationSizes> last);
// Makes a relation that sorts its rows when it is complete, and gives each the results of a
// window's functions.
std::unique_ptr<Relation> make_window_relation(Device& device, const RelationPlan& plan,
                                               const WindowPlan& window,
                                               std::optional<RelationSizes> last);
// Makes a relation that keeps the rows that may be among the first.
std::unique_ptr<Relation> make_top_relation(Device& device, const RelationPlan& plan,
                                            KernelShape shape);

}  // namespace offload
