#pragma once

#include <memory>

#include "server/device.h"
#include "server/sink.h"

namespace offload {

// Gathers groups over as many jobs as it may, and returns them or just the first N.
std::unique_ptr<Sink> make_group_sink(Device& device, const OpenScan& request);

// Returns a join's rows, or the rows that may be among the first N.
std::unique_ptr<Sink> make_result_sink(Device& device, const OpenScan& request);

}  // namespace offload
