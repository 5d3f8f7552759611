#include "server/exec/step_kernel.h"

#include <xxhash.h>

#include "protocol/codec.h"
#include "server/service/journal.h"
#include "server/service/require.h"

namespace offload {

StepKernel::StepKernel(Device& device, const Pipeline& pipeline, KernelShape shape,
                       const BuildRequest& request)
    : programs_(device.programs()),
      pipeline_(pipeline),
      shape_(shape),
      request_(request),
      key_(encode_pipeline(pipeline) + static_cast<char>(shape)),
      record_(device.records().find_or_add(key_)) {
  record_->note_statement(request.statement);
  if (request.tier != KernelTier::Interpreted) fused_ = programs_.find_built(key_);
  if (request.tier != KernelTier::Fused && !has_fused() && device.can_have_interpreter())
    interpreter_ = programs_.interpreter(shape);
}

uint64_t StepKernel::suspect(KernelTier tier) const {
  const uint64_t id = program(tier).id;
  return tier == KernelTier::Fused ? id : XXH3_64bits_withSeed(key_.data(), key_.size(), id) | 1;
}

bool StepKernel::can_interpret() {
  if (bytecode_.empty() && interpreter_.has_succeeded() &&
      !journal::is_set_aside(suspect(KernelTier::Interpreted))) {
    if (const std::optional<Bytecode>& code = record_->bytecode(pipeline_, shape_))
      bytecode_ = *code;
  }
  return !bytecode_.empty();
}

void StepKernel::ask_for_fused(bool waits) {
  std::tie(fused_, claim_) = programs_.get(key_, pipeline_, shape_, request_.role,
                                           waits ? BuildQueue::Need::Now : BuildQueue::Need::Later);
}

bool StepKernel::is_ready() {
  if (has_fused()) return true;
  if (can_interpret()) {
    // A build that was waited for ends with its claim.
    fused_ = {};
    claim_ = {};
    return true;
  }
  if (request_.tier == KernelTier::Interpreted) {
    if (interpreter_.valid() && !interpreter_.is_finished()) return false;
    if (interpreter_.valid()) interpreter_.get();
    if (can_interpret()) return true;
    if (interpreter_.valid() && journal::is_set_aside(suspect(KernelTier::Interpreted)))
      throw SetAsideError("It was running at several crashes of the compute server.");
    throw DeviceError({sqlstate::kProgramLimitExceeded, "the interpreter cannot run a step"});
  }
  if (!fused_.valid() || fused_.is_dropped()) ask_for_fused(request_.waits);
  if (!fused_.is_finished() || fused_.is_dropped()) return false;
  fused_.get();
  return true;
}

void StepKernel::wait(std::chrono::milliseconds time) const {
  std::ignore = (fused_.valid() ? fused_ : interpreter_).wait_for(time);
}

// If the fused kernel fails to build, the step stays with the interpreter.
KernelTier StepKernel::choose_tier() {
  if (has_fused()) return KernelTier::Fused;
  require(!bytecode_.empty(), "The kernel is not built.");
  if (!request_.tier && record_->is_worth_fusing() && !std::exchange(has_asked_, true))
    ask_for_fused(false);
  return KernelTier::Interpreted;
}

// The kernel's key is one that a StepKernel has made.
void load_hot_kernel(Device& device, const HotKernel& kernel) {
  const std::string_view key = kernel.key;
  device.records().find_or_add(kernel.key)->restore_sizes(kernel.sizes);
  const FutureProgram program =
      device.programs()
          .get(kernel.key, decode_pipeline(key.substr(0, key.size() - 1)),
               static_cast<KernelShape>(key.back()), BuildQueue::kServer, BuildQueue::Need::Later)
          .first;
  std::ignore = program.wait_for(std::chrono::minutes(1));
}

}  // namespace offload
