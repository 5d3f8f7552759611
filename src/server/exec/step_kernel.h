#pragma once

#include <memory>
#include <string>

#include "server/device/device.h"

namespace offload {

// Decides which tier runs one step of one run, and asks for the builds that this takes.
class StepKernel {
 public:
  // The pipeline and the request must outlive this object.
  StepKernel(Device& device, const Pipeline& pipeline, KernelShape shape,
             const BuildRequest& request);

  // Returns whether some tier can run. Throws what a build threw, if none is left that could.
  bool is_ready();
  // Returns whether the fused kernel's build was dropped, for lack of room in the queue.
  [[nodiscard]] bool has_lost_its_build() const { return fused_.is_dropped(); }
  // Returns when a build that the step needs has ended, or soon in any case.
  void wait(std::chrono::milliseconds time) const;

  // Returns the tier for the next launch. The kernel must be ready.
  KernelTier choose_tier();
  [[nodiscard]] const BuiltProgram& program(KernelTier tier) const {
    return (tier == KernelTier::Fused ? fused_ : interpreter_).get();
  }
  // What is blamed for a crash. One pipeline must not cost all the others their interpreter.
  [[nodiscard]] uint64_t suspect(KernelTier tier) const;
  [[nodiscard]] std::span<const std::byte> bytecode() const { return bytecode_; }
  [[nodiscard]] PipelineRecord& record() const { return *record_; }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  // The pipeline and the shape, as bytes.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool has_fused() const { return fused_.has_succeeded(); }

 private:
  bool can_interpret();
  void ask_for_fused(bool waits);

  ProgramCache& programs_;
  const Pipeline& pipeline_;
  KernelShape shape_;
  const BuildRequest& request_;
  std::string key_;
  std::shared_ptr<PipelineRecord> record_;
  std::span<const std::byte> bytecode_;
  FutureProgram interpreter_;
  FutureProgram fused_;
  BuildQueue::Claim claim_;
  bool has_asked_ = false;  // the fused kernel was asked for while the step is interpreted
};

// Loads a kernel that was in use before a restart, and waits for it.
void load_hot_kernel(Device& device, const HotKernel& kernel);

}  // namespace offload
