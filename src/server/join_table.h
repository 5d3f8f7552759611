#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "protocol/messages.h"
#include "server/programs.h"
#include "server/row_list.h"
#include "server/sink.h"

namespace offload {

class JobLane;

// The inner side of a join; see kernels/joins.cl. It is the sink of the scans that fill it, one at
// a time. Once it is indexed it no longer changes.
class JoinTable final : public Sink {
 public:
  JoinTable(ScratchPool& pool, const CreateJoinTable& request)
      : pool_(pool),
        shape_(request.shape),
        name_(request.name),
        expected_rows_(request.expected_rows),
        list_(pool, shape_.words, pool.largest()) {}

  SinkTarget prepare(Lane& lane, uint64_t rows, size_t tasks) override;
  bool make_room(Lane& lane, const OutputHeader& header) override;
  void accept(Lane& lane, const OutputHeader& header) override;
  void finish_job(Lane& lane, JobState& job) override;

  JoinTableState index(JobLane& job, const Library& library, size_t compute_units);

  [[nodiscard]] RowShape shape() const { return shape_; }
  [[nodiscard]] uint64_t name() const { return name_; }
  [[nodiscard]] bool is_indexed() const { return index_ != nullptr; }
  [[nodiscard]] bool fans_out() const { return header_.fans_out != 0; }
  [[nodiscard]] std::array<cl::Buffer, 3> buffers() const {
    return {list_.buffer(), list_.heap(), index_->buffer};
  }

  // Held while a scan fills it, and taken before any lane.
  std::mutex mutex;

 private:
  void start(Lane& lane);
  IntegerRange survey_keys(Lane& lane, const Library& library);

  ScratchPool& pool_;
  RowShape shape_;
  uint64_t name_;
  uint64_t expected_rows_;
  RowList list_;
  uint64_t reported_rows_ = 1;
  JoinHeader header_{};
  Scratch index_;
  JoinTableState indexed_;
};

// Finds a device's join tables, which their connections own.
class JoinTableRegistry {
 public:
  // Returns the table of that name instead, if there is one.
  std::pair<JoinTableId, std::shared_ptr<JoinTable>> add(std::shared_ptr<JoinTable> table);
  // Throws DeviceError.
  std::shared_ptr<JoinTable> find(JoinTableId id);

 private:
  std::mutex mutex_;
  std::map<JoinTableId, std::weak_ptr<JoinTable>> tables_;
};

}  // namespace offload
