#include "server/service/connections.h"

#include <poll.h>
#include <sys/socket.h>

#include <asio/read.hpp>
#include <asio/write.hpp>
#include <thread>

#include "protocol/codec.h"
#include "server/policy/connection_quota.h"
#include "server/policy/host_limits.h"
#include "server/service/journal.h"
#include "server/service/log.h"
#include "server/service/session.h"

namespace offload {
namespace {

using Socket = asio::local::stream_protocol::socket;

void send_answer(Socket& socket, const Reply& reply, const Descriptor* attached) {
  const std::string frame = encode_frame(reply);
  size_t sent = 0;
  if (attached != nullptr)
    sent = check_system_call(send_with_descriptor(socket.native_handle(), frame, *attached),
                             "sendmsg");
  asio::write(socket, asio::buffer(frame) + sent);
}

bool has_hung_up(Socket& socket) {
  pollfd watched{socket.native_handle(), POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

// After an upgrade it is this process that is out of date, and otherwise the backend.
void make_way_if_replaced() {
  if (std::filesystem::exists(std::filesystem::read_symlink("/proc/self/exe"))) return;
  log_line("exiting, since a newer version is installed");
  std::_Exit(kExitOtherVersion);
}

void spin_for_request(Socket& socket, std::chrono::microseconds longest) {
  static std::atomic<uint64_t> spinning = 0;
  if (has_cores_to_spin(++spinning)) spin_until_readable(socket.native_handle(), longest);
  --spinning;
}

void answer_requests(Socket& socket, const DeviceSet& devices, bool& is_fatal) {
  Session session(devices, [&] { return has_hung_up(socket); });
  while (!is_fatal) {
    spin_for_request(socket, session.spin());
    FrameHeader header{};
    asio::read(socket, asio::buffer(&header, sizeof header));
    if (header.version != kProtocolVersion) make_way_if_replaced();
    std::string body(checked_body_size(header), '\0');
    asio::read(socket, asio::buffer(body));
    // A backend may have sent several requests ahead before it hung up.
    if (has_hung_up(socket)) return;
    const Session::Answer answer = session.answer(decode_request(header, body));
    is_fatal = answer.is_fatal;
    if (answer.reply) send_answer(socket, *answer.reply, answer.attached);
  }
}

void send_last_report(Socket& socket, const Report& report) {
  journal::keep_error(report.message + ": " + report.detail);
  std::error_code ignored;
  asio::write(socket, asio::buffer(encode_frame(Reply(report))), ignored);
}

void serve(Socket socket, const DeviceSet& devices, const ConnectionQuota::Permit& /*permit*/) {
  bool is_fatal = false;
  try {
    answer_requests(socket, devices, is_fatal);
  } catch (const Error& error) {
    send_last_report(socket, error.report());
  } catch (const std::system_error&) {
    // The backend has hung up, which is how it ends or cancels its work.
  } catch (const std::exception& error) {
    journal::note_error(error.what());
  }
  if (is_fatal) std::_Exit(kExitDeviceFailed);
}

}  // namespace

void start_serving(Socket socket, const DeviceSet& devices) {
  static ConnectionQuota quota;
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  ConnectionQuota::Permit permit = quota.admit(peer.pid);
  if (!permit) {
    return send_last_report(
        socket,
        {sqlstate::kInsufficientResources, "too many offloaded scans are open",
         "The compute server has no connection to spare for this process.", "Close some cursors."});
  }
  try {
    std::thread(serve, std::move(socket), std::cref(devices), std::move(permit)).detach();
  } catch (const std::system_error& error) {
    // The server hangs up on this connection, and keeps the others.
    journal::keep_error(std::string("could not start a thread: ") + error.what());
  }
}

}  // namespace offload
