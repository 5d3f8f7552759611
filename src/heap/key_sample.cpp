#include "heap/key_sample.h"

#include <xxhash.h>

#include <algorithm>
#include <random>
#include <vector>

#include "postgres/border.h"

extern "C" {
#include <utils/datum.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// One from each part of the table. Even steps could fall in with values that repeat.
std::vector<BlockNumber> choose_blocks(BlockNumber table_blocks, BlockNumber pages) {
  std::vector<BlockNumber> blocks(std::min(pages, table_blocks));
  std::minstd_rand random(table_blocks);
  for (size_t index = 0; index < blocks.size(); ++index) {
    const BlockNumber stride = table_blocks / blocks.size();
    blocks[index] = index * stride + random() % stride;
  }
  return blocks;
}

uint64_t hash_of_key(const VisiblePage& page, OffsetNumber offset, TupleDesc columns,
                     std::span<const AttrNumber> key) {
  Page contents = const_cast<char*>(page.contents);
  ItemId item = PageGetItemId(contents, offset);
  HeapTupleData tuple{.t_len = ItemIdGetLength(item),
                      .t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(contents, item))};
  uint64_t hash = 0;
  for (const AttrNumber attribute : key) {
    const Form_pg_attribute column = TupleDescAttr(columns, attribute - 1);
    bool is_null = false;
    const Datum value = heap_getattr(&tuple, attribute, columns, &is_null);
    const void* bytes = column->attbyval ? &value : static_cast<void*>(DatumGetPointer(value));
    const size_t size = is_null            ? 0
                        : column->attbyval ? sizeof value
                                           : datumGetSize(value, false, column->attlen);
    hash = XXH3_64bits_withSeed(bytes, size, hash);
  }
  return hash;
}

// By Chao's estimator: the keys seen once and twice tell how many were not seen.
double groups_behind(std::vector<uint64_t>& sample, double population) {
  std::ranges::sort(sample);
  double seen = 0;
  double once = 0;
  double twice = 0;
  for (auto first = sample.begin(); first != sample.end(); ++seen) {
    const auto end = std::find_if(first, sample.end(), [&](uint64_t one) { return one != *first; });
    once += end - first == 1 ? 1 : 0;
    twice += end - first == 2 ? 1 : 0;
    first = end;
  }
  const double at_most = once * (population / sample.size() - 1);
  return seen + (twice == 0 ? at_most : std::min(at_most, once * once / (2 * twice)));
}

}  // namespace

// Neighbours are often of one group, so a key counts once for each page. That of a page's first row
// does not, since its group may have begun on an earlier page.
KeySample sample_keys(Relation relation, std::span<const AttrNumber> key, BlockNumber pages,
                      double table_rows) {
  HeapScan heap = HeapScan::for_looking(relation);
  // Unlike the query's, it records no conflict between serializable transactions.
  heap.snapshot = SnapshotSelf;
  const std::vector<BlockNumber> blocks = choose_blocks(heap.blocks, pages);
  std::vector<uint64_t> sample;
  std::vector<uint64_t> keys;
  double rows = 0;
  PageReader reader(heap, blocks);
  while (const VisiblePage* page = reader.next()) {
    if (page->offsets.empty()) continue;
    keys.resize(page->offsets.size());
    pg::call([&] {
      for (size_t index = 0; index < keys.size(); ++index)
        keys[index] = hash_of_key(*page, page->offsets[index], RelationGetDescr(relation), key);
    });
    rows += keys.size() - 1;
    std::erase(keys, uint64_t{keys.front()});
    std::ranges::sort(keys);
    std::ranges::unique_copy(keys, std::back_inserter(sample));
  }
  if (sample.empty()) return {};
  const double share = sample.size() / rows;
  return {share, groups_behind(sample, share * std::max(rows, table_rows))};
}

}  // namespace offload
