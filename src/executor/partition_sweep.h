#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

// Runs the aggregating scans of a table's partitions as one: their segments share jobs, and their
// groups are joined on the device. The scans then have no rows left to return.
//
// Rechecks can only come up through their own scan. So at the first one, and at any other trouble,
// the sweep counts for nothing and leaves each scan to run by itself.
void sweep_partitions(PlanState* input);

}  // namespace offload
