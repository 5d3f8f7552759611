#include "pg/nodes/scan_plan.h"

#include <bit>

extern "C" {
#include <nodes/value.h>
}

namespace offload {
namespace {

void* text_node(const std::string& text) {
  return pg::call([&] { return makeString(pstrdup(text.c_str())); });
}

}  // namespace

List* ScanPlan::expressions() const {
  List* list = NIL;
  for (const PlannedCondition& condition : conditions)
    list = pg::call(lappend, list, condition.expression);

  return list;
}

List* ScanPlan::private_data() const {
  List* placements = NIL;
  for (const PlannedCondition& condition : conditions) {
    placements = pg::call(lappend_int, placements, static_cast<int>(condition.placement));
    placements = pg::call(lappend_int, placements, condition.security_level);
  }

  std::vector<List*> device_nodes;
  device_nodes.reserve(devices.size());
  for (const PlannedDevice& device : devices) {
    device_nodes.push_back(pg::to_list<void>(
        {text_node(device.id), text_node(device.name), pg::call(makeBoolean, device.is_gpu),
         pg::call(makeInteger, device.compute_units),
         text_node(std::to_string(std::bit_cast<uint64_t>(device.speed)))}));
  }
  return pg::to_list<void>(
      {placements, pg::to_list(device_nodes), pg::call(makeBoolean, device_is_forced),
       pg::call(makeBoolean, may_stop_early), pg::call(makeBoolean, expects_reading)});
}

ScanPlan ScanPlan::from_nodes(const List* expressions, const List* private_data) {
  ScanPlan plan;
  const auto* placements = static_cast<List*>(linitial(private_data));
  for (Expr* expression : pg::elements<Expr>(expressions)) {
    const int at = 2 * plan.conditions.size();
    plan.conditions.push_back({expression, static_cast<Placement>(list_nth_int(placements, at)),
                               static_cast<Index>(list_nth_int(placements, at + 1))});
  }
  for (const List* device : pg::elements<List>(static_cast<List*>(lsecond(private_data)))) {
    plan.devices.push_back({strVal(linitial(device)), strVal(lsecond(device)),
                            boolVal(lthird(device)), static_cast<uint32_t>(intVal(lfourth(device))),
                            std::bit_cast<double>(std::stoull(strVal(llast(device))))});
  }
  plan.device_is_forced = boolVal(lthird(private_data));
  plan.may_stop_early = boolVal(lfourth(private_data));
  plan.expects_reading = boolVal(llast(private_data));
  return plan;
}

}  // namespace offload
