#include "pg/sources/wal_changes.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/posix.h"
#include "pg/compat/memory.h"
#include "pg/compat/versions.h"

extern "C" {
#include <access/heapam_xlog.h>
#include <access/xlog.h>
#include <access/xlog_internal.h>
#include <access/xlogreader.h>
#include <access/xlogrecovery.h>
#include <catalog/pg_control.h>
}

namespace offload {
namespace {

constexpr size_t kReadBytes = size_t{16} * XLOG_BLCKSZ;
constexpr int kRecordsPerCheck = 4096;

// Gives a reader the pages of one timeline. A file that is missing or has been recycled makes the
// reader fail, as it checks each page's address and each record's CRC.
class WalFiles {
 public:
  WalFiles(TimeLineID timeline, XLogRecPtr end) : timeline_(timeline), end_(end) {}

  static int read_page(XLogReaderState* reader, XLogRecPtr page, int least_bytes,
                       XLogRecPtr /*record*/, char* target) {
    auto& self = *static_cast<WalFiles*>(reader->private_data);
    if (page + least_bytes > self.end_ || !self.load(page)) return -1;
    std::memcpy(target, &self.bytes_[page - self.first_], XLOG_BLCKSZ);
    return static_cast<int>(std::min<XLogRecPtr>(XLOG_BLCKSZ, self.end_ - page));
  }

 private:
  bool load(XLogRecPtr page) {
    if (page >= first_ && page + XLOG_BLCKSZ <= first_ + loaded_) return true;
    if (const XLogSegNo number = page / wal_segment_size;
        std::exchange(number_, number) != number) {
      std::array<char, MAXPGPATH> path{};
      XLogFilePath(path.data(), timeline_, number, wal_segment_size);
      file_ = Descriptor(open(path.data(), O_RDONLY | O_CLOEXEC));
    }
    first_ = page;
    const size_t wanted = std::min<size_t>(kReadBytes, TYPEALIGN(XLOG_BLCKSZ, end_ - page));
    loaded_ =
        std::max<ssize_t>(0, pread(file_.get(), bytes_.data(), wanted, page % wal_segment_size));
    return loaded_ >= XLOG_BLCKSZ;
  }

  TimeLineID timeline_;
  XLogRecPtr end_;
  XLogSegNo number_ = UINT64_MAX;
  Descriptor file_;
  XLogRecPtr first_ = 0;
  size_t loaded_ = 0;
  std::vector<char> bytes_ = std::vector<char>(kReadBytes);
};

// Pruning, freezing, row locks and hint bits change no row that any snapshot sees. Whatever else
// touches a page counts as a change.
bool leaves_rows_alone(XLogReaderState* record) {
  const uint8 operation = XLogRecGetInfo(record) & XLOG_HEAP_OPMASK;
  switch (XLogRecGetRmid(record)) {
    case RM_HEAP_ID: return operation == XLOG_HEAP_LOCK;
    case RM_HEAP2_ID: return operation != XLOG_HEAP2_MULTI_INSERT;
    case RM_XLOG_ID: return (XLogRecGetInfo(record) & ~XLR_INFO_MASK) == XLOG_FPI_FOR_HINT;
    default: return false;
  }
}

// On a primary, the WAL up to `position` may still be in its buffers: an asynchronous commit is
// seen before it is written, and so are a transaction's own changes.
TimeLineID make_readable(XLogRecPtr position) {
  TimeLineID timeline = 0;
  if (RecoveryInProgress()) {
    GetXLogReplayRecPtr(&timeline);
  } else {
    XLogFlush(position);
    GetFlushRecPtr(&timeline);
  }
  return timeline;
}

}  // namespace

XLogRecPtr present_wal_position() {
  if (RecoveryInProgress()) return GetXLogReplayRecPtr(nullptr);
  // The insert position is where the next record starts, which is after a page's header if the last
  // one has filled its page.
  const XLogRecPtr next = GetXLogInsertRecPtr();
  if (next % wal_segment_size == SizeOfXLogLongPHD) return next - SizeOfXLogLongPHD;
  return next % XLOG_BLCKSZ == SizeOfXLogShortPHD ? next - SizeOfXLogShortPHD : next;
}

bool needs_wal_flush(XLogRecPtr position) {
  return !RecoveryInProgress() && GetFlushRecPtr(nullptr) < position;
}

std::optional<std::vector<PageChange>> read_wal_changes(Relation relation, XLogRecPtr after,
                                                        XLogRecPtr until,
                                                        const std::function<void()>& check) {
  WalFiles files(pg::call(make_readable, until), until);
  XLogReaderRoutine routine{.page_read = WalFiles::read_page};
  const std::unique_ptr<XLogReaderState, void (*)(XLogReaderState*)> reader(
      pg::call(XLogReaderAllocate, wal_segment_size, nullptr, &routine, &files), XLogReaderFree);
  if (!reader) return std::nullopt;
  XLogBeginRead(reader.get(), after);

  const auto table = pg::file_locator(relation);
  std::vector<PageChange> changes;
  for (int records = 0; reader->EndRecPtr < until; ++records) {
    if (records % kRecordsPerCheck == 0) check();
    char* problem = nullptr;
    if (pg::call(XLogReadRecord, reader.get(), &problem) == nullptr) return std::nullopt;
    for (int id = 0; id <= XLogRecMaxBlockId(reader) && !leaves_rows_alone(reader.get()); ++id) {
      auto file = table;
      ForkNumber fork = MAIN_FORKNUM;
      BlockNumber block = 0;
      if (XLogRecGetBlockTagExtended(reader.get(), id, &file, &fork, &block, nullptr) &&
          fork == MAIN_FORKNUM && std::memcmp(&file, &table, sizeof file) == 0) {
        if (changes.empty() || changes.back().block != block) changes.push_back({block});
        changes.back().lsn = reader->EndRecPtr;
      }
    }
  }
  std::ranges::sort(changes);
  return changes;
}

}  // namespace offload
