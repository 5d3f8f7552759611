#include "server/cache/admission.h"

#include <algorithm>

#include "server/service/require.h"

namespace offload {
namespace {

constexpr size_t kBytesToKnowPage = sizeof(LayoutPage) + sizeof(uint64_t);  // with its LSN

}  // namespace

void confirm_pages(Residency& residency, const TableUse& use, const RowGroupRows& rows,
                   const Confirmation& confirmation) {
  residency.edit(use, rows, [&](RowGroup& row_group) {
    if (confirmation.map_lsn < row_group.map_lsn) return;
    row_group.map_lsn = confirmation.map_lsn;
    row_group.kept = row_group.kept & confirmation.pages;
  });
}

// A chunk is published only once it is in place. Failing to keep it does not fail the query.
void keep_batch(Residency& residency, const TableUse& use, const RowGroup* extended,
                CommandQueue& queue, Batch& batch, size_t stream_begin) {
  if (batch.kept.all_visible.empty()) return;
  std::vector<size_t> sizes;
  sizes.reserve(batch.chunks.size());
  for (const StreamedChunk& chunk : batch.chunks) sizes.push_back(align_chunk(chunk.summary.bytes));
  if (use.stand_in) sizes.push_back(align_chunk(batch.layout.pages.size() * kBytesToKnowPage));

  std::vector<ResidentChunk> chunks;
  try {
    const auto memories = residency.admit(use, sizes);
    if (memories.empty()) return;
    for (const auto& column : use.columns) {
      if (extended != nullptr && extended->find(column.get()) != nullptr) continue;
      const StreamedChunk& chunk = batch.chunks.at(chunks.size());
      const Allocation& memory = *memories[chunks.size()];
      queue.copy(queue.streamed(), chunk.offset - stream_begin, memory.slab().buffer(),
                 memory.offset(), chunk.summary.bytes);
      chunks.push_back({column, memories[chunks.size()],
                        chunk_address(memory.slab().memory(), memory.offset()),
                        chunk.summary.range});
    }
    if (use.stand_in) chunks.push_back({use.stand_in, memories.back()});
    queue.finish();
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
    return;
  }

  if (extended == nullptr) {
    require(batch.page_lsns.size() == batch.layout.pages.size(), "A page has no LSN.");
    auto rows = std::make_shared<const RowGroupRows>(
        batch.kept.first_block, RowGroupContents{batch.layout, std::move(batch.page_lsns)});
    const PageSet kept = batch.kept.all_visible & rows->pages;
    return residency.add(use, {std::move(rows), batch.kept.map_lsn, kept, std::move(chunks)});
  }
  residency.edit(use, *extended->rows, [&](RowGroup& row_group) {
    row_group.kept = row_group.kept & batch.kept.all_visible;
    for (const ResidentChunk& chunk : chunks) {
      if (row_group.find(chunk.column.get()) == nullptr) row_group.chunks.push_back(chunk);
    }
  });
}

}  // namespace offload
