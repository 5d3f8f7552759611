#include "pg/sources/page_lsns.h"

#include <fcntl.h>

#include "pg/compat/border.h"
#include "pg/compat/versions.h"

extern "C" {
#include <storage/buf_internals.h>
#include <utils/wait_event.h>
}

namespace offload {

XLogRecPtr LsnReader::read(BlockNumber block) {
  CHECK_FOR_INTERRUPTS();
  const Buffer recent = look_up(block);
  return recent == InvalidBuffer ? from_file(block) : from_buffer(block, recent);
}

Buffer LsnReader::look_up(BlockNumber block) const {
  BufferTag tag = pg::heap_buffer_tag(scan_.relation, block);
  const uint32 hash = BufTableHashCode(&tag);
  LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
  const int index = BufTableLookup(&tag, hash);
  LWLockRelease(BufMappingPartitionLock(hash));
  return index + 1;
}

// The lock waits for a writer who has checked for conflicts and not yet changed the page.
XLogRecPtr LsnReader::from_buffer(BlockNumber block, Buffer buffer) const {
  if (!ReadRecentBuffer(pg::file_locator(scan_.relation), MAIN_FORKNUM, block, buffer)) {
    buffer = ReadBufferExtended(scan_.relation, MAIN_FORKNUM, block, RBM_NORMAL, scan_.ring);
  }
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  const XLogRecPtr lsn = BufferGetLSNAtomic(buffer);
  UnlockReleaseBuffer(buffer);
  return lsn;
}

// A page that is in no buffer is current on disk. A later change can only make it differ.
XLogRecPtr LsnReader::from_file(BlockNumber block) {
  if (const BlockNumber number = block / RELSEG_SIZE; number != file_number_) {
    close();
    char* base = pg::main_file_path(scan_.relation);
    char* path = number == 0 ? pstrdup(base) : psprintf("%s.%u", base, number);
    file_ = PathNameOpenFile(path, O_RDONLY | PG_BINARY);
    file_number_ = number;
    pfree(path);
    pfree(base);
  }
  PageXLogRecPtr lsn{};
  const off_t position = off_t{block % RELSEG_SIZE} * BLCKSZ;
  const bool is_read = file_ >= 0 && FileRead(file_, reinterpret_cast<char*>(&lsn), sizeof lsn,
                                              position, WAIT_EVENT_DATA_FILE_READ) == sizeof lsn;
  return is_read ? pg::decode_lsn(lsn) : InvalidXLogRecPtr;
}

void LsnReader::close() {
  if (file_ >= 0) FileClose(std::exchange(file_, -1));
}

}  // namespace offload
