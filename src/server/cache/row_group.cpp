#include "server/cache/row_group.h"

namespace offload {

RowGroupRows::RowGroupRows(PageLayout given, std::vector<PageStamp> given_stamps,
                           const UnseenWriters& reader, int64_t reading_use)
    : first_block(given.pages.front().block / kSegmentBlocks * kSegmentBlocks),
      row_count(given.rows()),
      use(reading_use),
      layout(std::move(given)),
      stamps(std::move(given_stamps)) {
  for (const LayoutPage& page : layout.pages) pages.add(page.block - first_block);
  for (const PageStamp& stamp : stamps)
    newest_writer = std::max(newest_writer, stamp.newest_writer);
  running.assign(reader.running.begin(), std::ranges::upper_bound(reader.running, newest_writer));
}

uint64_t RowGroupRows::first_unseen_by(const UnseenWriters& snapshot) const {
  const auto unknown = std::ranges::find_if_not(snapshot.running, [&](uint64_t writer) {
    return std::ranges::binary_search(running, writer);
  });
  return unknown != snapshot.running.end() ? *unknown : snapshot.xmax;
}

PageSet RowGroupRows::pages_seen_by(const UnseenWriters& snapshot) const {
  const uint64_t unseen = first_unseen_by(snapshot);
  if (newest_writer < unseen) return pages;
  PageSet seen;
  for (size_t position = 0; position < stamps.size(); ++position) {
    if (stamps[position].newest_writer < unseen)
      seen.add(layout.pages[position].block - first_block);
  }
  return seen;
}

uint32_t RowGroupRows::rows_in(const PageSet& some) const {
  uint32_t count = 0;
  for_each_span(some, [&](uint32_t begin, uint32_t end) { count += end - begin; });
  return count;
}

}  // namespace offload
