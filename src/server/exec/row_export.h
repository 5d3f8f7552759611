// Copies a complete relation's rows for the backend, a reply's worth at a time.
#pragma once

#include "server/exec/matches.h"
#include "server/exec/relation.h"

namespace offload {

class RowExport {
 public:
  RowExport(Device& device, CommandQueue& queue, const Relation& relation,
            std::span<const BatchOrigin> batches)
      : device_(device), queue_(queue), relation_(relation), batches_(batches) {}

  // after and first_of return as many of the first rows as fit a reply, and at least one.
  Rows after(uint64_t skipped, size_t bytes);
  Rows first_of(std::span<const uint32_t> numbers);
  // Returns nothing if the rows' texts take more than `heap_bytes`.
  std::optional<Rows> all_of(std::span<const uint32_t> numbers, size_t heap_bytes);

 private:
  // The rows are those that `numbers` names, or without any those from `first` on.
  Rows first_rows(std::span<const uint32_t> numbers, uint32_t first, uint64_t count, size_t bytes);
  std::optional<Rows> gather(std::span<const uint32_t> numbers, uint32_t first, uint32_t count,
                             size_t heap_bytes);
  [[nodiscard]] Rows with_row_ids(Rows rows) const;

  Device& device_;
  CommandQueue& queue_;
  const Relation& relation_;
  std::span<const BatchOrigin> batches_;
};

}  // namespace offload
