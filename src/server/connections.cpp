#include "server/connections.h"

#include <poll.h>

#include <asio/read.hpp>
#include <asio/write.hpp>

#include "protocol/codec.h"
#include "server/journal.h"
#include "server/log.h"
#include "server/session.h"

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

void answer_requests(Socket& socket, const DeviceSet& devices, bool& is_fatal) {
  Session session(devices, [&] { return has_hung_up(socket); });
  while (!is_fatal) {
    FrameHeader header{};
    asio::read(socket, asio::buffer(&header, sizeof header));
    if (header.version != kProtocolVersion) make_way_if_replaced();
    std::string body(checked_body_size(header), '\0');
    asio::read(socket, asio::buffer(body));
    const Session::Answer answer = session.answer(decode_request(header, std::move(body)));
    is_fatal = answer.is_fatal;
    if (answer.reply) send_answer(socket, *answer.reply, answer.attached);
  }
}

}  // namespace

void serve(Socket socket, const DeviceSet& devices) {
  bool is_fatal = false;
  try {
    answer_requests(socket, devices, is_fatal);
  } catch (const Error& error) {
    journal::keep_error(error.report().message + ": " + error.report().detail);
    std::error_code ignored;
    asio::write(socket, asio::buffer(encode_frame(Reply(error.report()))), ignored);
  } catch (const std::system_error&) {
    // The backend has hung up, which is how it ends or cancels its work.
  } catch (const std::exception& error) {
    journal::note_error(error.what());
  }
  if (is_fatal) std::_Exit(kExitDeviceFailed);
}

}  // namespace offload
