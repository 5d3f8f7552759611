#include "pg/nodes/device_work.h"

#include <algorithm>

namespace offload {
namespace {

constexpr double kColumnBytes = 4;
constexpr double kTextBytes = 32;  // the average for a text without a dictionary
// A node also has its null and unsure states, and rows are unpacked and selected around it.
constexpr double kOperationsPerNode = 3;
// The operations of a node that works on 128 bits or on a text's start.
constexpr double kWideOperations = 8;
constexpr double kOperationsPerLookup = 20;
constexpr double kCacheBytes = 2 << 20;

}  // namespace

void DeviceWork::add_nodes(const Graph& graph, const std::vector<NodeId>& roots, double rows,
                           std::vector<NodeId>& done) {
  const size_t known = done.size();
  for (const NodeId id : graph.reachable(roots, done)) {
    const Operation& node = graph[id];
    if (std::find(done.begin(), done.begin() + known, id) != done.begin() + known) continue;
    done.push_back(id);
    if (node.op == Op::Column)
      bytes += rows * (kColumnBytes + (node.type == kText ? kTextBytes : 0));
    if (node.op == Op::Argument || node.op == Op::Literal) continue;
    const bool reads_text =
        std::ranges::any_of(node.inputs, [&](NodeId input) { return graph.type(input) == kText; });
    operations += rows * kOperationsPerNode *
                  (reads_text || node.type.name == "numeric" ? kWideOperations : 1);
    if (has(node.traits, kCostly))
      (reads_text ? text_bytes : maths_calls) += rows * (reads_text ? kTextBytes : 1);
  }
}

void DeviceWork::add_lookups(double rows, double table_bytes) {
  operations += rows * kOperationsPerLookup;
  lookups += rows * (1 - std::min(1.0, kCacheBytes / std::max(table_bytes, 1.0)));
}

void DeviceWork::add(const DeviceWork& more, double share) {
  for (double DeviceWork::*count :
       {&DeviceWork::launches, &DeviceWork::bytes, &DeviceWork::operations,
        &DeviceWork::maths_calls, &DeviceWork::text_bytes, &DeviceWork::lookups})
    this->*count += share * more.*count;
}

double DeviceWork::nanoseconds(const DeviceSpeeds& speeds) const {
  return launches * speeds.launch + bytes * speeds.memory_byte + operations * speeds.operation +
         maths_calls * speeds.maths_call + text_bytes * speeds.text_byte + lookups * speeds.lookup;
}

}  // namespace offload
