#pragma once

#include <optional>
#include <string_view>

#include "support/kernel_shape.h"

namespace offload::settings {

void define();

bool enabled();
// "auto", "gpu", "cpu", "all" or a device's id.
std::string_view device();
inline bool device_is_forced() { return device() != "auto"; }
// Empty for the shape that suits the device.
std::optional<KernelShape> kernel_shape();
bool cache();

}  // namespace offload::settings
