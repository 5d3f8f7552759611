#pragma once

#include <algorithm>

#include "pg/sources/column_reader.h"

extern "C" {
#include <storage/bufpage.h>
}

namespace offload {

// Brings a pinned page's tuples into the processor's cache, a few at a time between other work:
// a processor drops or waits for prefetches that come all at once. The page is not locked, so what
// is read from it here serves as a hint only.
class Prefetcher {
 public:
  // Asks for the line pointers, of which there are about `tuples`.
  Prefetcher(const char* page, size_t tuples) : page_(page) {
    for (size_t at = 0; at < SizeOfPageHeaderData + tuples * sizeof(ItemIdData); at += kCacheLine)
      __builtin_prefetch(page + at);
  }

  // Asks for the first `bytes` of each tuple, in a share of the tuples that are left.
  void advance(size_t steps_left, size_t bytes) {
    Page page = const_cast<Page>(page_);
    const size_t count = std::clamp<size_t>(PageGetMaxOffsetNumber(page), done_, kMaxItems);
    const size_t end = done_ + (count - done_) / steps_left;
    const size_t last = std::min(bytes, kMaxBytes);
    for (size_t item = done_; item < end; ++item) {
      const char* tuple = page_ + ItemIdGetOffset(PageGetItemId(page, item + 1));
      for (size_t at = 0; at < last; at += kCacheLine) fetch(tuple + at);
      fetch(tuple + last);
    }
    done_ = end;
  }

 private:
  static constexpr size_t kMaxItems = (BLCKSZ - SizeOfPageHeaderData) / sizeof(ItemIdData);
  // Beyond this many bytes, a tuple's bytes are mostly stepped over, or read in order.
  static constexpr size_t kMaxBytes = 4 * kCacheLine;

  // Prefetches into the second-level cache, which can wait for more lines at once than the first.
  static void fetch(const char* address) { __builtin_prefetch(address, 0, 2); }

  const char* page_;
  size_t done_ = 0;
};

}  // namespace offload
