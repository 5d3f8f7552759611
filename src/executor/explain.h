#pragma once

#include "executor/scan.h"

extern "C" {
#include <commands/explain.h>
}

namespace offload {

void explain_devices(const ScanPlan& plan, ExplainState* output);
void explain_scan(Scan& scan, Plan* plan, List* ancestors, ExplainState* output);

}  // namespace offload
