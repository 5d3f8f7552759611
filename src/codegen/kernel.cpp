#include "codegen/kernel.h"

#include "codegen/shapes.h"

namespace offload {

std::string generate_kernel(const Pipeline& pipeline, KernelShape shape) {
  const KernelPlan plan{pipeline, pipeline.graph, shape, plan_stages(pipeline, shape)};
  SourceWriter out;
  write_row_functions(plan, out);
  (shape == KernelShape::Gpu ? write_gpu_kernel : write_cpu_kernel)(plan, out);
  return out.text();
}

}  // namespace offload
