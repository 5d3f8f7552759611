// A test with known answers. Some drivers build and run a kernel without an error, and yet compute
// something else: Mesa's llvmpipe ends loops after 65,535 rounds.
#pragma once

#include <string>
#include <vector>

#include "server/device/device.h"

namespace offload {

// Returns the subjects on which the device is wrong, such as "long loops". Takes a few milliseconds
// once its program is built. Throws if the test cannot be built or run.
std::vector<std::string> failed_self_tests(Device& device);

}  // namespace offload
