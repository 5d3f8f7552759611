// What a backend and the compute server say to each other. A connection serves one program at a
// time, and replies come in the order of the requests. Any request may be answered by a Report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "columns/chunk.h"
#include "columns/page_layout.h"
#include "common/device_speeds.h"
#include "common/error.h"
#include "common/kernel_shape.h"
#include "common/kernel_tier.h"
#include "ir/program.h"
#include "protocol/fill_messages.h"
#include "protocol/status_messages.h"

namespace offload {

// The compute server's programs are in this folder; see protocol/runtime_files.h.
inline constexpr const char* kRuntimeFolder = "pg_stat_tmp/pg_offload";

// The shared memory in which a scan passes its batches.
inline constexpr size_t kStreamBufferBytes = size_t{24} << 20;

// The message of a Report after which the program may succeed in more passes.
inline constexpr const char* kDoesNotFit = "an intermediate result does not fit the device";

struct DeviceInfo {
  std::string id;  // a name such as "cpu0" or "gpu1"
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
  std::string problem;  // why the device cannot be used; empty if it can
  DeviceSpeeds speeds;
  double queue_ns = 0;  // what a job has lately waited for its turn
};

struct ListDevices {};
struct DeviceList {
  std::vector<DeviceInfo> devices;
};

// Who wants a kernel, and how urgently.
struct BuildRequest {
  // Without `waits`, the builds go on for later queries. With it, they end if the backend hangs up.
  bool waits = false;
  int64_t statement = 0;  // when the statement began, or 0 in a parallel worker
  uint32_t role = 0;      // the session's user, whose turn at the compilers the build takes
  std::optional<KernelTier> tier;  // the tier, if only one will do
};

// A program without steps only looks at the cache or fills it.
struct OpenProgram {
  std::string device;
  KernelShape shape = KernelShape::Cpu;
  Program program;
  BuildRequest build;
  uint64_t name = 0;      // the program's name, for JoinProgram and CopyRelation
  bool is_timed = false;  // the device is to time its transfers and kernels
};

// Asks again whether the open program's kernels are built.
struct AskForKernels {
  bool waits = false;
};

// This request's reply shows that the requests before it, which may have had none, have been
// served.
struct Synchronize {};
struct Synchronized {};

// Lets a parallel worker feed tables to the step that another connection has started, and has since
// synchronized. This request has no reply.
struct JoinProgram {
  uint64_t name = 0;
};

// Ends the step before. With `starts_again`, it discards what that has done, and is the same step.
// This request has no reply.
struct StartStep {
  uint32_t step = 0;
  std::vector<int64_t> arguments;
  bool starts_again = false;
  std::vector<RelationId> emptied;  // the relations that are emptied before the step starts
};

// Adds the rows that a relation has in the same program on another device, whose connection has
// synchronized. The reply is Synchronized.
struct CopyRelation {
  uint64_t from = 0;  // the program's name
  RelationId relation = 0;
};

// The jobs that follow may read this table too. This request has no reply.
struct AddTable {
  std::optional<CachedTable> table;  // set if the cache is used
  uint32_t number = 0;               // the table's number in row ids
};

struct ProgramState {
  bool ready = false;
  bool interprets = false;  // some step is interpreted, at least at first
  uint64_t largest_relation_bytes = 0;
  uint32_t spin_us = 0;  // for how long the backend may poll for a reply before it sleeps
};

struct TableToSurvey {
  CachedTable table;
  FindResident sample;
};

// Asks in one round trip what each device has of some tables.
struct Survey {
  std::vector<std::string> devices;
  std::vector<TableToSurvey> tables;
};

struct Surveyed {
  std::vector<Offers> found;  // each device's offers, for one table after the other
};

// The reply carries the buffer's descriptor. The program has it until it closes.
struct LeaseBuffer {};
struct BufferLease {
  uint64_t id = 0;  // the id lets a backend keep the mapping of a buffer that it has had before
};

struct StreamedChunk {
  uint32_t offset = 0;  // the chunk's offset in the stream buffer
  ChunkSummary summary;
};

enum class BatchRole : uint8_t {
  Transient,
  NewRowGroup,
  MoreColumns,  // the columns that a row group lacks, with as many rows as it has
};

// Some pages of one segment, as a chunk for each column.
struct Batch {
  PageLayout layout;
  std::vector<StreamedChunk> chunks;
  BatchRole role = BatchRole::Transient;
  PageSet pages;                  // for MoreColumns, the pages that have values
  std::vector<PageStamp> stamps;  // for a NewRowGroup, its pages' stamps
  RowGroupHandle row_group = 0;   // for MoreColumns, the row group that gets them
  uint32_t table = 0;             // the table's position, in the order of AddTable
};

// Work for the step's kernel, usually one launch. A step whose source is a relation has one job,
// which is empty.
struct RunJob {
  std::vector<int64_t> arguments;  // any arguments here replace the step's
  std::vector<Batch> batches;
  std::vector<RowGroupUse> row_groups;
  std::vector<SegmentRangeUse> segment_ranges;
  // If set, the job is the step's only one, and a build side that it fills may be kept for this
  // role.
  uint32_t reusing_role = 0;
};

struct ProbedIndex {
  uint64_t rows = 0;
  uint64_t is_dense = 0;
};

struct JobResult {
  std::vector<MatchGroup> matches;  // the matches of a step without a target, in heap order
  std::vector<uint64_t> rows;  // the rows that the job covered in each table, skipped ones included
  uint64_t rechecks = 0;       // the rows of all the step's jobs that wait for FetchRechecks
  bool is_cache_full = false;  // the cache was full, so some batch was not kept
  bool is_reused = false;      // no kernel ran, since an earlier query had built the same
  // These two times are 0 unless the program is timed.
  uint64_t transfer_ns = 0;
  uint64_t kernel_ns = 0;
  TierTimes tiers;
  std::array<uint64_t, kRowCounters> counted{};
  std::array<ProbedIndex, kMaxJoins> indexes{};
};

inline constexpr size_t kReplyBytes = size_t{1} << 20;

// Some rows of a relation. A reply has about kReplyBytes of them at most.
struct Rows {
  std::vector<int64_t> words;
  std::string heap;
  uint64_t left = 0;     // the number of rows that did not fit into this reply
  uint64_t dropped = 0;  // the number of unwanted rows that were left out
};

// Takes the next rows of the step's source that its kernel was unsure of. A table's rows come as
// their ids.
struct FetchRechecks {};

// Takes out of the step's target, once its jobs are done, all the parts of groups whose texts only
// the backend can compare with the rest; see TextContests.
struct FetchTies {};

// The backend's results for rechecks and for ties go to the step's target. This request has no
// reply.
struct AddRows {
  Rows rows;
};

// Finds the candidates for one of the step's joins. A marker finds the rows whose key is unsure.
struct LookUp {
  uint32_t join = 0;
  std::vector<int64_t> keys;
};

// The rows of the first keys, as many keys as fit. It has none if the first key has too many.
struct LookedUp {
  std::vector<uint32_t> ends;  // where each key's rows end
  Rows rows;
};

struct FetchRows {
  RelationId relation = 0;
  uint64_t skipped = 0;
  uint32_t bytes = kReplyBytes;  // about how large the reply should be
  // In the first request, how many of a top N's first rows the server may leave out.
  uint64_t unwanted = 0;
};

// This request has no reply.
struct CloseProgram {};

using Request =
    std::variant<ListDevices, OpenProgram, LeaseBuffer, RunJob, CloseProgram, FindResident,
                 DescribeRowGroup, ListResident, EvictTable, AddTable, AskForKernels, JoinProgram,
                 StartStep, GetStatus, Survey, FetchRechecks, FetchTies, AddRows, LookUp, FetchRows,
                 Synchronize, CopyRelation, QueueFills, TakeFill, FillProgress, ListFills>;
using Reply = std::variant<Report, DeviceList, ProgramState, BufferLease, JobResult, Offers,
                           PageLayout, ResidentColumns, Evicted, Rows, ServerStatus, Surveyed,
                           LookedUp, Synchronized, TakenFill, FillList>;

}  // namespace offload
