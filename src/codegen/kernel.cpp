#include "codegen/kernel.h"

#include <xxhash.h>

#include "codegen/shapes.h"

namespace offload {

std::string generate_kernel(const Pipeline& pipeline, KernelShape shape) {
  const KernelPlan plan{pipeline, pipeline.graph, shape, plan_stages(pipeline, shape)};
  SourceWriter out;
  write_row_functions(plan, out);
  (shape == KernelShape::Gpu ? write_gpu_kernel : write_cpu_kernel)(plan, out);
  return out.text();
}

uint64_t fingerprint_of(const Pipeline& pipeline) {
  uint64_t hash = pipeline.sink_words().size();
  for (NodeId id = 0; id < pipeline.graph.size(); ++id) {
    const Operation& node = pipeline.graph[id];
    hash = XXH3_64bits_withSeed(node.function.data(), node.function.size(), hash + node.number);
    hash = XXH3_64bits_withSeed(node.inputs.data(), node.inputs.size() * sizeof(NodeId),
                                hash + static_cast<int>(node.op));
  }
  return hash | 1;
}

}  // namespace offload
