// What a job leaves behind in the cache.
#pragma once

#include "protocol/messages.h"
#include "server/cache/residency.h"
#include "server/device/command_queue.h"

namespace offload {

// Copies streamed batches into the cache, as far as there is room. A chunk is published only once
// it is in place, and failing to keep it does not fail the query.
class Admission {
 public:
  // The command queue streams `streamed`, which starts at `stream_begin` of the stream buffer.
  Admission(Residency& residency, CommandQueue& queue, std::span<const std::byte> streamed,
            size_t stream_begin)
      : residency_(residency), queue_(queue), streamed_(streamed), stream_begin_(stream_begin) {}

  // `extended` is the row group to which the batch adds columns, or null.
  void add(const TableUse& use, const RowGroup* extended, Batch& batch);
  void finish();
  [[nodiscard]] bool was_refused() const { return was_refused_; }

 private:
  struct Candidate {
    const RowGroup* extended;
    Batch* batch;
    std::vector<ResidentChunk> chunks;
  };
  struct Copy {
    size_t from;
    Slab* slab;
    size_t to;
    size_t bytes;
  };

  std::vector<Copy> place(std::span<const std::shared_ptr<Allocation>> memories);
  void copy(const std::vector<Copy>& copies);
  void publish(Candidate& candidate);

  Residency& residency_;
  CommandQueue& queue_;
  std::span<const std::byte> streamed_;
  size_t stream_begin_;
  // The candidates below are of one table, and go into the cache together.
  const TableUse* use_ = nullptr;
  std::vector<Candidate> candidates_;
  std::vector<size_t> sizes_;
  size_t bytes_ = 0;
  bool was_refused_ = false;
};

}  // namespace offload
