// What a kernel has to do, counted so that any device's time follows from its speeds.
#pragma once

#include "common/device_speeds.h"
#include "ir/graph.h"

namespace offload {

struct DeviceWork {
  double launches = 0;
  double bytes = 0;
  double operations = 0;
  double maths_calls = 0;
  double text_bytes = 0;
  double lookups = 0;

  // Adds the evaluation of these nodes for that many rows. Those in `done` cost nothing, and the
  // others are added to it.
  void add_nodes(const Graph& graph, const std::vector<NodeId>& roots, double rows,
                 std::vector<NodeId>& done);
  // Adds a lookup for each row, in a table that takes this many bytes.
  void add_lookups(double rows, double table_bytes);
  void add(const DeviceWork& more, double share);

  [[nodiscard]] double nanoseconds(const DeviceSpeeds& speeds) const;
};

}  // namespace offload
