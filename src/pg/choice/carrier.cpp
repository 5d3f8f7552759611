#include "pg/choice/carrier.h"

#include <cstring>

#include "pg/choice/demand_codec.h"
#include "pg/compat/nodes.h"
#include "pg/compat/plan_markers.h"

extern "C" {
#include <nodes/extensible.h>
#include <nodes/makefuncs.h>
}

namespace offload {
namespace {

enum CarriedPart { kShape, kParameters, kAlternative, kPlanTree, kSubplans, kParameterTypes };

// The executor starts every subplan.
Node* create_idle_state(CustomScan* /*plan*/) {
  static const CustomExecMethods kIdleMethods{
      .CustomName = "OffloadCarrier",
      .BeginCustomScan = [](CustomScanState*, EState*, int) {},
      .ExecCustomScan = [](CustomScanState*) -> TupleTableSlot* { return nullptr; },
      .EndCustomScan = [](CustomScanState*) {},
      .ReScanCustomScan = [](CustomScanState*) {}};
  auto* state = makeNode(CustomScanState);
  state->methods = &kIdleMethods;
  return pg::as<Node>(state);
}

const CustomScanMethods kCarrierMethods{"OffloadCarrier", create_idle_state};

// A value of fixed length stays aligned when its plan is copied.
Const* bytes_node(std::string_view bytes) {
  return pg::call([&] {
    void* copy = std::memcpy(palloc(bytes.size()), bytes.data(), bytes.size());
    return makeConst(INTERNALOID, -1, InvalidOid, static_cast<int>(bytes.size()),
                     PointerGetDatum(copy), false, false);
  });
}

std::span<char> bytes_in(const List* parts, CarriedPart part) {
  const auto* node = pg::as<Const>(list_nth(parts, part));
  return {pg::bytes_at(node->constvalue), static_cast<size_t>(node->constlen)};
}

}  // namespace

void Carrier::attach(PlannedStmt* stock, const QueryShape& shape, double planning_ns,
                     const std::optional<Alternative>& found, double search_ns) {
  const PlannedStmt* offloaded = found ? found->statement : nullptr;
  const CarriedShape carried{shape.hash,
                             shape.facts,
                             shape.is_pruned_later,
                             found.has_value(),
                             offloaded != nullptr ? offloaded->jitFlags : 0,
                             planning_ns,
                             search_ns};
  std::vector<void*> parts{bytes_node({reinterpret_cast<const char*>(&carried), sizeof carried}),
                           shape.parameters};
  if (found) parts.push_back(bytes_node(encode_alternative(*found)));
  if (offloaded != nullptr)
    parts.insert(parts.end(),
                 {offloaded->planTree, offloaded->subplans, offloaded->paramExecTypes});

  auto* node = pg::make_node<CustomScan>(T_CustomScan);
  node->custom_private = pg::to_list(parts);
  node->methods = &kCarrierMethods;
  stock->subplans = pg::call(lappend, stock->subplans, node);
  if (!found) pg::mark_plan(stock->invalItems, shape.hash);
}

std::optional<Carrier> Carrier::of(const PlannedStmt* statement) {
  const auto* last =
      statement->subplans != NIL ? pg::as<CustomScan>(llast(statement->subplans)) : nullptr;
  if (last == nullptr || !IsA(last, CustomScan) || last->methods != &kCarrierMethods)
    return std::nullopt;
  return Carrier(statement, last->custom_private);
}

CarriedShape& Carrier::shape() const {
  return *reinterpret_cast<CarriedShape*>(bytes_in(parts_, kShape).data());
}

QueryFacts Carrier::facts_for(ParamListInfo parameters) const {
  QueryFacts facts = shape().facts;
  facts.values =
      with_parameters(facts.values, pg::as<List>(list_nth(parts_, kParameters)), parameters);
  return facts;
}

bool Carrier::has_offloaded_plan() const { return list_length(parts_) > kPlanTree; }

PlannedStmt Carrier::offloaded_statement() const {
  PlannedStmt offloaded = *stock_;
  offloaded.planTree = pg::as<::Plan>(list_nth(parts_, kPlanTree));
  offloaded.subplans = pg::as<List>(list_nth(parts_, kSubplans));
  offloaded.paramExecTypes = pg::as<List>(list_nth(parts_, kParameterTypes));
  offloaded.jitFlags = shape().jit_flags;
  return offloaded;
}

Alternative Carrier::alternative() const {
  const std::span<char> bytes = bytes_in(parts_, kAlternative);
  return decode_alternative({bytes.begin(), bytes.end()});
}

void Carrier::invalidate() const { pg::invalidate_marked_plans(shape().hash); }

void register_carrier_node() { pg::call(RegisterCustomScanMethods, &kCarrierMethods); }

}  // namespace offload
