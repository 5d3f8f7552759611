// The kernel's loops over its rows, around the functions of row_functions.h.
#pragma once

#include "codegen/row_functions.h"

namespace offload {

void write_cpu_kernel(const KernelPlan& plan, SourceWriter& out);
void write_gpu_kernel(const KernelPlan& plan, SourceWriter& out);

}  // namespace offload
