#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/posix.h"
#include "common/stopwatch.h"
#include "pg/client/crowd.h"
#include "protocol/codec.h"
#include "protocol/messages.h"

namespace offload {

// A socket to the compute server. Waits can be cancelled, and failures are DeviceErrors.
// Destroying it makes the server drop all that it held for the connection.
class Connection {
 public:
  // Returns null if the server is not listening.
  static std::unique_ptr<Connection> open();

  explicit Connection(Descriptor socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  static constexpr long kNoLimit = -1;
  // Limits each wait. Time does not count while the server goes on finishing launches, anyone's.
  void limit_waits(long milliseconds) { wait_limit_ms_ = milliseconds; }

  // After the deadline, whatever would send or wait throws a DeviceError with
  // sqlstate::kQueryCanceled.
  void set_deadline(TimeLimit deadline) { deadline_ = deadline; }
  [[nodiscard]] TimeLimit deadline() const { return deadline_; }
  void check_deadline() const;

  // Sets for how long a wait for a reply does without sleeping. The setting outlasts a
  // program, since the next one must be opened before the server can give its own.
  void set_spinning(std::chrono::nanoseconds longest) { spin_ = longest; }

  void send(const Request& request);
  // Holds back a request that the server can do nothing about until the next one comes.
  void send_with_next(const Request& request) { outbox_ += encode_frame(request); }

  template <typename Expected>
  Expected receive() {
    Reply reply = receive_reply();
    if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
    throw_unexpected(reply);
  }

  template <typename Expected>
  Expected ask(const Request& request) {
    send(request);
    return receive<Expected>();
  }

  // Returns whether receive() would return without waiting.
  bool has_reply();

  // Returns whether the server is still there. The connection must be idle.
  bool is_alive();

  // The open scan's stream buffer. No other reply may be outstanding.
  std::span<std::byte> lease_buffer();

 private:
  Reply receive_reply();
  Reply take_reply(const FrameHeader& header);
  [[noreturn]] void throw_hung_up(int error_number);
  [[noreturn]] static void throw_unexpected(const Reply& reply);
  // Returns the next frame's header, once the whole frame is there.
  [[nodiscard]] std::optional<FrameHeader> next_header() const;
  void read_available();
  [[nodiscard]] long ms_to_deadline() const;
  // Returns whether there is something to read.
  bool wait_briefly();
  void wait(int socket_events);
  [[nodiscard]] bool is_merely_queued() const;

  Descriptor socket_;
  long wait_limit_ms_ = kNoLimit;
  TimeLimit deadline_;
  bool is_inquiry_ = false;
  std::chrono::nanoseconds spin_{};
  std::string outbox_;
  std::string inbox_;
  Descriptor attached_;
  uint64_t buffer_id_ = 0;
  std::optional<SharedMapping> buffer_;
};

}  // namespace offload
