#include "pg/nodes/plan/handover.h"

#include <algorithm>

#include "pg/compat/memory.h"
#include "pg/compat/versions.h"

namespace offload {
namespace {

struct ProgramOffer {
  const ::Plan* node = nullptr;
  std::unique_ptr<LoweredPlan> lowered;
};

ProgramOffer last_offer;

// The node and the program's expressions are freed with the planner's memory.
struct OfferExpiry {
  ~OfferExpiry() { last_offer = {}; }
};

}  // namespace

void offer_program(const PlannedStmt* statement, const ::Plan* node, const PlanSpec& spec,
                   std::unique_ptr<LoweredPlan> lowered) {
  // Nothing runs between planning and executing a client's own SELECT, so no setting changes.
  const bool runs_at_once = CurrentMemoryContext == MessageContext &&
                            statement->commandType == CMD_SELECT && statement->canSetTag &&
                            !spec.has_volatile_functions;
  const auto is_pruned_at_start = [&](const ::Plan* plan) {
    return (IsA(plan, Append) || IsA(plan, MergeAppend)) &&
           pg::pruning_of(statement, plan) != nullptr;
  };
  if (!runs_at_once || std::ranges::any_of(lowered->findings.imported, is_pruned_at_start)) return;
  pg::make_owned_by_context<OfferExpiry>();
  last_offer = {node, std::move(lowered)};
}

std::unique_ptr<LoweredPlan> take_offered_program(const ::Plan* node) {
  return last_offer.node == node ? std::exchange(last_offer, {}).lowered : nullptr;
}

}  // namespace offload
