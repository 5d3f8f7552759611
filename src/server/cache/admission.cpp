#include "server/cache/admission.h"

#include <cstring>
#include <numeric>

#include "server/service/require.h"

namespace offload {
namespace {

constexpr size_t kBytesToKnowPage = sizeof(LayoutPage) + sizeof(PageStamp);

}  // namespace

void Admission::add(const TableUse& use, const RowGroup* extended, Batch& batch) {
  if (batch.layout.pages.empty() || (extended != nullptr && batch.pages.empty())) return;
  require(extended != nullptr || batch.stamps.size() == batch.layout.pages.size(),
          "A page has no stamp.");
  std::vector<size_t> sizes;
  sizes.reserve(batch.chunks.size());
  for (const StreamedChunk& chunk : batch.chunks) sizes.push_back(align_chunk(chunk.summary.bytes));
  if (use.stand_in) sizes.push_back(align_chunk(batch.layout.pages.size() * kBytesToKnowPage));
  const size_t bytes = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  if (use_ != &use || bytes_ + bytes > kSmallCopyBytes) finish();
  use_ = &use;
  candidates_.push_back({extended, &batch});
  sizes_.insert(sizes_.end(), sizes.begin(), sizes.end());
  bytes_ += bytes;
}

void Admission::finish() {
  if (candidates_.empty()) return;
  try {
    if (const auto memories = residency_.admit(*use_, sizes_); !memories.empty()) {
      copy(place(memories));
      for (Candidate& candidate : candidates_) publish(candidate);
    } else {
      was_refused_ = true;
    }
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
  }
  candidates_.clear();
  sizes_.clear();
  bytes_ = 0;
}

std::vector<Admission::Copy> Admission::place(
    std::span<const std::shared_ptr<Allocation>> memories) {
  std::vector<Copy> copies;
  size_t taken = 0;
  for (auto& [extended, batch, chunks] : candidates_) {
    for (const auto& column : use_->columns) {
      if (extended != nullptr && extended->find(column.get()) != nullptr) continue;
      const auto& [offset, summary] = batch->chunks.at(chunks.size());
      const std::shared_ptr<Allocation>& memory = memories[taken++];
      chunks.push_back({column,
                        memory,
                        {chunk_address(memory->slab().id(), memory->offset()), summary.bytes},
                        summary.range});
      const Copy next{offset - stream_begin_, &memory->slab(), memory->offset(), summary.bytes};
      if (Copy* last = copies.empty() ? nullptr : &copies.back();
          last != nullptr && last->slab == next.slab && last->from + last->bytes == next.from &&
          last->to + last->bytes == next.to) {
        last->bytes += next.bytes;
      } else {
        copies.push_back(next);
      }
    }
    if (use_->stand_in) chunks.push_back({use_->stand_in, memories[taken++]});
  }
  return copies;
}

void Admission::copy(const std::vector<Copy>& copies) {
  std::map<unsigned, std::unique_lock<FairSharedMutex>> writing;
  for (const Copy& one : copies)
    writing.try_emplace(one.slab->id(), one.slab->access, std::defer_lock);
  for (auto& [id, lock] : writing) lock.lock();
  for (const auto& [from, slab, to, bytes] : copies) {
    if (const auto memory = slab->memory(); memory->host) {
      std::memcpy(&memory->host->bytes()[to], &streamed_[from], bytes);
    } else {
      queue_.copy(queue_.streamed(), from, memory->buffer, to, bytes);
    }
  }
  queue_.finish();
}

void Admission::publish(Candidate& candidate) {
  Batch& batch = *candidate.batch;
  if (candidate.extended == nullptr) {
    auto rows = std::make_shared<const RowGroupRows>(
        std::move(batch.layout), std::move(batch.stamps), use_->unseen, use_->use);
    return residency_.add(*use_, {rows, rows->pages, std::move(candidate.chunks)});
  }
  residency_.edit(*use_, *candidate.extended->rows, [&](RowGroup& row_group) {
    row_group.kept = row_group.kept & batch.pages;
    for (const ResidentChunk& chunk : candidate.chunks) {
      if (row_group.find(chunk.column.get()) == nullptr) row_group.chunks.push_back(chunk);
    }
  });
}

}  // namespace offload
