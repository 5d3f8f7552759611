// Reaching the compute server, and starting it on first use.
#pragma once

#include <memory>

#include "pg/client/connection.h"

struct BackgroundWorker;
struct BackgroundWorkerHandle;

namespace offload {

BackgroundWorker describe_worker(const char* name, const char* entry);
// Returns null if every worker slot is taken.
BackgroundWorkerHandle* start_worker(BackgroundWorker worker);

enum class Patience : uint8_t {
  // Like None, but ask for the server when the statement ends: the statement cannot use it, and
  // would lose a core to it.
  Later,
  None,  // ask for the server to be started, and do without it meanwhile
  Wait,  // wait for the server, and throw a DeviceError if it does not come up
};

// Returns an idle connection or a new one. Without Patience::Wait it may be null, and its waits are
// limited.
std::unique_ptr<Connection> connect_to_server(Patience patience);

// Keeps a connection that has no open scan and no outstanding reply for the next caller.
void recycle(std::unique_ptr<Connection> connection);

// Throws only with Patience::Wait.
void start_server(Patience patience);

// Starts the server for columns that are to be filled again. Call it when the library is loaded.
void start_server_to_refill();

// Installs the hooks that make up for Patience::Later.
void install_server_hooks();

// Logs a fallback under `auto`. One line is enough for a statement, so later calls in it write
// none.
void log_fallback(const std::string& what, const DeviceError& error);

// Sends one request that has no reply.
void tell_server(const Request& request);

// Sends one request and returns its reply, waiting for the server.
template <typename Expected>
Expected ask_server(const Request& request) {
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  auto reply = connection->ask<Expected>(request);
  recycle(std::move(connection));
  return reply;
}

}  // namespace offload
