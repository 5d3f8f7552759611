#pragma once

#include "server/exec/relation.h"
#include "server/policy/scheduled_queue.h"

namespace offload {

// A complete relation's rows by one of their words; see kernels/operators/joins.cl.
class JoinIndex {
 public:
  // Throws TooLarge. The relation must outlive the index, which any command queue may then read.
  JoinIndex(Device& device, ScheduledQueue& job, const Relation& relation, uint32_t key_word,
            uint32_t filter_word);

  [[nodiscard]] bool fans_out() const { return header_.fans_out != 0; }
  [[nodiscard]] size_t held_bytes() const { return index_->bytes; }
  [[nodiscard]] ProbedIndex description() const { return {relation_.size(), header_.is_dense}; }
  [[nodiscard]] std::array<cl::Buffer, 3> buffers() const {
    return {relation_.list().buffer(), relation_.list().heap(), index_->buffer};
  }

  struct Match {
    uint32_t key;  // the key's position among those that were looked up
    uint32_t row;
  };
  // Returns the matches in the order of the keys, or nothing if there are more than `most`.
  std::optional<std::vector<Match>> look_up(CommandQueue& queue, std::span<const int64_t> keys,
                                            uint32_t most) const;

 private:
  [[nodiscard]] IntegerRange survey_keys(CommandQueue& queue, uint32_t word, bool is_key) const;

  Device& device_;
  const Relation& relation_;
  JoinHeader header_{};
  Scratch index_;
};

}  // namespace offload
