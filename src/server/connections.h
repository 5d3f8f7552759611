#pragma once

#include <asio/local/stream_protocol.hpp>

#include "server/device_set.h"

namespace offload {

// Answers a backend until it hangs up. Each has a thread: it blocks in the driver, and saves a
// hand-over on every request.
void serve(asio::local::stream_protocol::socket socket, const DeviceSet& devices);

}  // namespace offload
