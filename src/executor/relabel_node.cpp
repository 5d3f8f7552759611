#include "executor/relabel_node.h"

#include "executor/upper_node.h"

namespace offload {
namespace {

// The planner marks every combining Aggref as final, and the executor asserts that an Aggref's mark
// is its node's. A plan may be cached, so this changes a copy.
Agg* with_matching_marks(const Agg* planned) {
  auto* step = pg::make_node<Agg>(T_Agg);
  *step = *planned;
  step->plan.targetlist = pg::as<List>(pg::call(copyObjectImpl, planned->plan.targetlist));
  pg::any_node(step->plan.targetlist, [&](Node* node) {
    if (IsA(node, Aggref)) pg::as<Aggref>(node)->aggsplit = step->aggsplit;
    return false;
  });
  return step;
}

// Before UpperNode starts the child.
CustomScanState* with_marked_child(CustomScanState* state) {
  const auto* planned = pg::as<CustomScan>(state->ss.ps.plan);
  const Agg* child = linitial_node(Agg, planned->custom_plans);
  if (child->aggsplit != kMergePartials) return state;
  auto* copy = pg::make_node<CustomScan>(T_CustomScan);
  *copy = *planned;
  copy->custom_plans = pg::to_list<Agg>({with_matching_marks(child)});
  state->ss.ps.plan = &copy->scan.plan;
  return state;
}

struct RelabelNode final : UpperNode {
  RelabelNode(CustomScanState* state, int flags) : UpperNode(with_marked_child(state), flags) {}
};

}  // namespace

const CustomScanMethods kRelabelPlanMethods{kRelabelNodeName,
                                            UpperNode::create_state<RelabelNode, kRelabelNodeName>};

}  // namespace offload
