// Has some of this backend's cached plans made again.
//
// A marked plan depends on a function that does not exist, and this backend alone hears that it has
// changed. A real function with the same hash would only cause one more planning.
#pragma once

#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/plannodes.h>
#include <utils/inval.h>
#include <utils/syscache.h>
}

namespace offload::pg {

// A hash of 0 would stand for every function.
inline uint32 marker_hash(uint64_t marker) { return static_cast<uint32>(marker) | 1; }

inline void mark_plan(List*& dependencies, uint64_t marker) {
  auto* item = make_node<PlanInvalItem>(T_PlanInvalItem);
  item->cacheId = PROCOID;
  item->hashValue = marker_hash(marker);
  dependencies = call(lappend, dependencies, item);
}

inline void invalidate_marked_plans(uint64_t marker) {
  call(CallSyscacheCallbacks, PROCOID, marker_hash(marker));
}

}  // namespace offload::pg
