#pragma once

#include <asio/local/stream_protocol.hpp>

#include "server/device/device_set.h"

namespace offload {

// Starts a thread that answers the backend until it hangs up, or tells the backend that it has too
// many connections. The thread blocks in the driver, and saves a hand-over on every request.
void start_serving(asio::local::stream_protocol::socket socket, const DeviceSet& devices);

}  // namespace offload
