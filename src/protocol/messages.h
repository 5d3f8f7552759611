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
#include "protocol/status_messages.h"
#include "common/device_speeds.h"
#include "common/error.h"
#include "common/kernel_shape.h"
#include "ir/pipeline_shape.h"
#include "ir/top_order.h"

namespace offload {

// The compute server's programs are in this folder; see protocol/runtime_files.h.
inline constexpr const char* kRuntimeFolder = "pg_stat_tmp/pg_offload";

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
  bool long_atomics = false;
  bool unified_memory = false;
  std::string extensions;
  std::string problem;  // why it cannot be used; empty if it can
  DeviceSpeeds speeds;
  double queue_ns = 0;         // what a job has lately waited for its turn
  uint64_t scratch_bytes = 0;  // the most for one table of groups or of a join
};

struct ListDevices {};
struct DeviceList {
  std::vector<DeviceInfo> devices;
};

using JoinTableId = uint64_t;

// Starts a scan. Sent again, it asks about its program, and only wait_for_build counts.
struct OpenScan {
  std::string device;
  KernelShape shape = KernelShape::Cpu;
  std::string source;  // empty for a scan that only looks at the cache or fills it
  bool wait_for_build = false;
  std::optional<CachedTable> table;  // if the scan uses the cache
  PipelineShape pipeline;
  uint64_t expected_groups = 0;
  TopOrder top;
  std::vector<JoinTableId> joins;  // that the kernel probes
  JoinTableId builds = 0;          // that it appends its rows to, if any
  // The planner's name for the kernel, whose source it does not have. Without source, this asks
  // whether a scan with that fingerprint has had its program built.
  uint64_t fingerprint = 0;
  int64_t statement = 0;  // when it began, or 0 in a parallel worker
  uint32_t role = 0;      // the session's user, whose turn at the compilers the build takes
  // A later scan of this query will wait for the build, so it is dropped if the connection closes.
  // The build of a scan that neither waits nor is going to goes on, for later queries.
  bool will_wait = false;
};

// The open scan goes on with another table, such as the next partition. Has no reply.
struct AddTable {
  std::optional<CachedTable> table;
};

// Makes an empty table, which scans of any connection can fill and then probe. It lasts until this
// connection drops it or closes. Those that give the same name get the same table, while one of
// them has it.
struct CreateJoinTable {
  std::string device;
  RowShape shape;
  uint64_t expected_rows = 0;
  JoinTableId replaces = 0;
  uint64_t name = 0;
};

// Ends the filling, unless that is done.
struct IndexJoinTable {
  JoinTableId id = 0;
};

struct JoinTableState {
  JoinTableId id = 0;
  bool is_too_large = false;
  bool is_dense = false;
  uint64_t rows = 0;
  uint64_t bytes = 0;
};

// Has no reply.
struct DropJoinTables {};
struct ProgramState {
  bool ready = false;
  uint32_t times_planned = 0;  // with that fingerprint
  bool is_compiling = false;   // this program, or another of the same role
};

struct ScanToSurvey {
  std::vector<std::string> devices;
  OpenScan scan;
  FindResident sample;
};
// For the planner, in one round trip: opens each scan on its devices, looks, and closes it.
struct Survey {
  std::vector<ScanToSurvey> scans;
};
struct DeviceSurvey {
  ProgramState kernel;
  Offers found;
};
struct Surveyed {
  std::vector<DeviceSurvey> devices;  // of one scan after the other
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
  uint32_t table = 0;               // among those of the scan
};

// Work for the scan's kernel, usually one launch.
struct RunJob {
  std::vector<int64_t> arguments;
  std::vector<Batch> batches;
  std::vector<PieceUse> pieces;
  std::vector<StretchUse> stretches;
  std::vector<Confirmation> confirmations;
  bool collects = false;  // the groups that the server holds are wanted now
  bool is_whole = false;  // and no row has been aggregated elsewhere, so the top N can be taken
};
struct JobResult {
  std::vector<MatchGroup> matches;  // in heap order
  std::vector<uint64_t> rows;       // that it covered in each table, skipped ones included
  uint64_t transfer_ns = 0;
  uint64_t kernel_ns = 0;
  // The sink cannot hold the result. This job, and all whose groups were held, count for nothing.
  bool is_too_large = false;
  bool holds_groups = false;  // they come with a later job
  uint64_t aggregated = 0;    // the rows in these groups, and in those that the top N left out
  // Groups, of which several may have one key. Or a join's rows, in the order of their first words,
  // which are `block << 16 | offset`.
  std::vector<uint64_t> words;
  std::string heap;                              // the texts of a join's rows
  std::array<uint64_t, 2 * kMaxJoins> joined{};  // the rows into and out of each join
};

// Has no reply.
struct CloseScan {};

using Request = std::variant<ListDevices, OpenScan, LeaseBuffer, RunJob, CloseScan, FindResident,
                             DescribePiece, ListResident, EvictTable, AddTable, CreateJoinTable,
                             IndexJoinTable, DropJoinTables, GetStatus, Survey>;
using Reply =
    std::variant<Report, DeviceList, ProgramState, BufferLease, JobResult, Offers, PieceContents,
                 ResidentColumns, Evicted, JoinTableState, ServerStatus, Surveyed>;

}  // namespace offload
