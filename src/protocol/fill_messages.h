// The part of the protocol by which the compute server hands out work to the fill worker.
#pragma once

#include "protocol/residency_messages.h"

namespace offload {

// The more urgent reasons come first. Only Prewarm is done by a user's own backend.
enum class FillReason : uint8_t { Prewarm, Query, Pinned, Restart, Merge };

// Some columns of a table that are to be read onto a device.
struct Fill {
  FillReason reason = FillReason::Query;
  std::string device;
  uint32_t database = 0;
  uint32_t relation = 0;
  std::vector<ColumnKey> columns;
  std::vector<SegmentNumber> segments;  // the segments in order, or none to mean all

  bool operator==(const Fill&) const = default;
};

// This request has no reply.
struct QueueFills {
  std::vector<Fill> fills;
};

// Takes the most urgent fill, unless that is in another database than the one given.
struct TakeFill {
  uint32_t database = 0;
};
struct TakenFill {
  std::optional<Fill> fill;
};

// A process says how far it is, until it has done all. This request has no reply.
struct FillProgress {
  int32_t pid = 0;  // 0 for a fill that waits
  FillReason reason = FillReason::Query;
  std::string device;
  uint32_t database = 0;
  uint32_t relation = 0;
  uint64_t pages_done = 0;
  uint64_t pages_total = 0;
};

struct ListFills {};
struct FillList {
  std::vector<FillProgress> fills;
};

// A fused kernel that was in use, and the sizes that its relations have had.
struct HotKernel {
  std::string device;
  std::string key;
  std::string sizes;
};

// What a compute server leaves for the next, in a file. It has none of a table's data.
struct HotSet {
  std::vector<Fill> fills;
  std::vector<std::string> files;  // the table's file for each fill
  std::vector<HotKernel> kernels;
};

}  // namespace offload
