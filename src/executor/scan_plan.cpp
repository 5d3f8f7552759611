#include "executor/scan_plan.h"

#include <algorithm>
#include <climits>

extern "C" {
#include <nodes/value.h>
}

namespace offload {
namespace {

void* text_node(const std::string& text) {
  return pg::call([&] { return makeString(pstrdup(text.c_str())); });
}

}  // namespace

std::vector<PlannedDevice> planned_devices(const std::vector<DeviceInfo>& devices) {
  std::vector<PlannedDevice> planned;
  for (const DeviceInfo& device : devices) {
    if (planned.size() < kMaxScanDevices)
      planned.push_back({device.id, device.name, device.is_gpu});
  }
  return planned;
}

List* ScanPlan::expressions() const {
  List* list = NIL;
  for (const PlannedCondition& condition : conditions)
    list = pg::call(lappend, list, condition.expression);
  for (const GroupOutput& output : grouping.outputs)
    list = pg::call(lappend, list, output.expression);
  return list;
}

List* ScanPlan::private_data() const {
  List* placements = NIL;
  for (const PlannedCondition& condition : conditions) {
    placements = pg::call(lappend_int, placements, static_cast<int>(condition.placement));
  }
  List* text_words = NIL;
  for (const GroupOutput& output : grouping.outputs)
    text_words = pg::call(lappend_int, text_words, output.text_words);
  std::vector<List*> device_nodes;
  device_nodes.reserve(devices.size());
  for (const PlannedDevice& device : devices) {
    device_nodes.push_back(pg::to_list<void>(
        {text_node(device.id), text_node(device.name), pg::call(makeBoolean, device.is_gpu)}));
  }
  return pg::to_list<void>(
      {placements, pg::to_list(device_nodes), pg::call(makeBoolean, device_is_forced), text_words,
       pg::call(makeInteger, static_cast<int>(std::min<double>(grouping.groups, INT_MAX)))});
}

ScanPlan ScanPlan::from_nodes(const List* expressions, const List* private_data) {
  ScanPlan plan;
  const auto* placements = static_cast<List*>(linitial(private_data));
  const auto* text_words = static_cast<List*>(lfourth(private_data));
  for (Expr* expression : pg::elements<Expr>(expressions)) {
    if (const int index = plan.conditions.size(); index < list_length(placements)) {
      plan.conditions.push_back(
          {expression, static_cast<Placement>(list_nth_int(placements, index))});
    } else {
      plan.grouping.outputs.push_back(
          {expression, list_nth_int(text_words, plan.grouping.outputs.size())});
    }
  }
  plan.grouping.groups = intVal(llast(private_data));
  for (const List* device : pg::elements<List>(static_cast<List*>(lsecond(private_data)))) {
    plan.devices.push_back(
        {strVal(linitial(device)), strVal(lsecond(device)), boolVal(lthird(device))});
  }
  plan.device_is_forced = boolVal(lthird(private_data));

  return plan;
}

}  // namespace offload
