#pragma once

#include "pg/nodes/scan.h"

extern "C" {
#include <commands/explain.h>
#if PG_VERSION_NUM >= 180000
#include <commands/explain_format.h>
#include <commands/explain_state.h>
#endif
}

namespace offload {

// For a node whose work the kernels of the scans under it do.
void explain_devices_under(PlanState* child, ExplainState* output);
// An expression of that plan node.
const char* deparse(const Expr* expression, Plan* plan, List* ancestors, ExplainState* output);
void explain_scan(Scan& scan, Plan* plan, List* ancestors, ExplainState* output);

}  // namespace offload
