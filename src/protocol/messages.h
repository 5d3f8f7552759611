// What a backend and the compute server say to each other. A connection serves one scan at a
// time, and replies come in the order of the requests. Any request may be answered by a Report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "columns/chunk.h"
#include "columns/page_layout.h"
#include "protocol/residency_messages.h"
#include "support/error.h"
#include "support/group_shape.h"
#include "support/kernel_shape.h"

namespace offload {

// Relative to the data directory. Backups skip folders whose name starts with pgsql_tmp.
inline constexpr const char* kRuntimeFolder = "pgsql_tmp_offload";
inline constexpr const char* kSocketPath = "pgsql_tmp_offload/socket";

// The shared memory in which a scan passes its batches.
inline constexpr size_t kStreamBufferBytes = size_t{24} << 20;

struct DeviceInfo {
  std::string id;  // "cpu0", "gpu1"
  bool is_gpu = false;
  std::string name;
  std::string vendor;
  std::string platform;
  std::string platform_version;
  std::string driver_version;
  std::string opencl_version;
  uint32_t compute_units = 0;
  uint32_t clock_mhz = 0;
  uint64_t memory_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  bool fp64 = false;
  bool unified_memory = false;
  std::string extensions;
  std::string problem;  // why it cannot be used; empty if it can
};

struct ListDevices {};
struct DeviceList {
  std::vector<DeviceInfo> devices;
};

// Starts a scan. Sent again, it asks whether the program has been built since.
struct OpenScan {
  std::string device;
  KernelShape shape = KernelShape::Cpu;
  std::string source;  // empty for a scan that only looks at the cache or fills it
  bool wait_for_build = false;
  std::optional<CachedTable> table;  // if the scan uses the cache
  GroupShape groups;                 // no words unless the kernel aggregates
  uint64_t expected_groups = 0;
};
struct ProgramState {
  bool ready = false;
};

// The reply carries the buffer's descriptor. The scan has it until it closes.
struct LeaseBuffer {};
struct BufferLease {
  uint64_t id = 0;  // lets a backend keep the mapping of a buffer that it has had before
};

struct StreamedChunk {
  uint32_t offset = 0;  // in the stream buffer
  ChunkSummary summary;
};

enum class BatchRole : uint8_t {
  Transient,
  NewPiece,
  MoreColumns,  // the columns that a piece lacks, with as many rows as it has
};

// Some pages of one segment, as a chunk for each column.
struct Batch {
  PageLayout layout;
  std::vector<StreamedChunk> chunks;
  BatchRole role = BatchRole::Transient;
  SegmentState kept;                // the pages that may stay on the device
  std::vector<uint64_t> page_lsns;  // of a NewPiece
  PieceHandle piece = 0;            // of MoreColumns
};

// One launch of the scan's kernel.
struct RunJob {
  std::vector<int64_t> arguments;
  std::vector<Batch> batches;
  std::vector<PieceUse> pieces;
  std::vector<Confirmation> confirmations;
};
struct JobResult {
  std::vector<MatchGroup> matches;  // in heap order
  uint64_t rows = 0;                // that it covered, skipped ones included
  uint64_t transfer_ns = 0;
  uint64_t kernel_ns = 0;
  std::vector<uint64_t> groups;  // rows of words; a key may come more than once
};

// Has no reply.
struct CloseScan {};

using Request = std::variant<ListDevices, OpenScan, LeaseBuffer, RunJob, CloseScan, FindResident,
                             DescribePiece, ListResident, EvictTable>;
using Reply = std::variant<Report, DeviceList, ProgramState, BufferLease, JobResult, Offers,
                           PieceContents, ResidentColumns, Evicted>;

}  // namespace offload
