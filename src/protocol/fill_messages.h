// The part of the protocol by which the compute server hands out work to the fill worker.
#pragma once

#include "protocol/residency_messages.h"

namespace offload {

// The more urgent come first. Only Prewarm is done by a user's own backend.
enum class FillReason : uint8_t { Prewarm, Query, Pinned, Restart, Merge };

// Some columns of a table that are to be read onto a device.
struct Fill {
  FillReason reason = FillReason::Query;
  std::string device;
  uint32_t database = 0;
  uint32_t relation = 0;
  std::vector<ColumnKey> columns;
  std::vector<SegmentNumber> segments;  // in order, or none for all

  bool operator==(const Fill&) const = default;
};

// Has no reply.
struct QueueFills {
  std::vector<Fill> fills;
};

// Takes the most urgent, unless that is in another database than the one given.
struct TakeFill {
  uint32_t database = 0;
};
struct TakenFill {
  std::optional<Fill> fill;
};

// A process says how far it is, until it has done all. Has no reply.
struct FillProgress {
  int32_t pid = 0;  // is 0 for a fill that waits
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
  std::vector<std::string> files;  // one for each of those
  std::vector<HotKernel> kernels;
};

}  // namespace offload
