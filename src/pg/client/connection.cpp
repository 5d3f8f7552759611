#include "pg/client/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "pg/compat/border.h"
#include "pg/compat/versions.h"
#include "protocol/codec.h"
#include "protocol/runtime_files.h"

extern "C" {
#include <storage/fd.h>
#include <storage/latch.h>
#include <utils/wait_event.h>
}

namespace offload {
namespace {

constexpr int kSpareDescriptors = 4;
constexpr long kBriefWaitMs = 10;
constexpr size_t kMaxIdleInboxBytes = size_t{1} << 20;

DeviceError lost(int error_number) {
  return DeviceError({sqlstate::kConnectionFailure, "lost the connection to the compute server",
                      error_number == 0 ? "The server closed it."
                                        : std::generic_category().message(error_number) + ".",
                      "The server restarts by itself, so run the query again. The server log may "
                      "say why it stopped."});
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

std::unique_ptr<Connection> Connection::open() {
  Descriptor socket = connect_to_own_socket(socket_path());
  return socket ? std::make_unique<Connection>(std::move(socket)) : nullptr;
}

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  // Waiting takes a descriptor too, as does the rest of the query, so some must be left.
  int acquired = 0;
  while (acquired <= kSpareDescriptors && pg::call(AcquireExternalFD)) ++acquired;
  const bool has_room = acquired > kSpareDescriptors;
  while (acquired-- > (has_room ? 1 : 0)) ReleaseExternalFD();
  if (!has_room) {
    throw DeviceError({sqlstate::kInsufficientResources, "too many offloaded scans are open", "",
                       "Close some cursors, or raise max_files_per_process."});
  }
}

Connection::~Connection() { ReleaseExternalFD(); }

void Connection::check_deadline() const {
  if (deadline_.end == Deadline::max() || Deadline::clock::now() < deadline_.end_in_crowd()) return;
  count_crowd();
  if (Deadline::clock::now() >= deadline_.end_in_crowd())
    throw DeviceError(
        {sqlstate::kQueryCanceled, "it was taking longer than PostgreSQL's own plan"});
}

void Connection::send(const Request& request) {
  // A program that has finished is not given up.
  if (!std::holds_alternative<CloseProgram>(request)) check_deadline();
  send_with_next(request);
  const std::string frames = std::exchange(outbox_, {});
  for (size_t sent = 0; sent < frames.size();) {
    const long written =
        ::send(socket_.get(), frames.data() + sent, frames.size() - sent, MSG_NOSIGNAL);
    if (written >= 0) {
      sent += written;
      continue;
    }
    if (!would_block() && errno != EPIPE && errno != ECONNRESET) throw lost(errno);
    // The server may be stuck writing an earlier reply, or have said why it hung up.
    wait(WL_SOCKET_READABLE | WL_SOCKET_WRITEABLE);
    read_available();
  }
}

bool Connection::has_reply() {
  if (!next_header()) read_available();
  return next_header().has_value();
}

bool Connection::is_alive() {
  char byte = 0;
  return recv(socket_.get(), &byte, 1, MSG_PEEK) < 0 && would_block();
}

std::span<std::byte> Connection::lease_buffer() {
  const auto lease = ask<BufferLease>(LeaseBuffer{});
  const Descriptor file = std::move(attached_);
  try {
    if (!buffer_ || lease.id != buffer_id_) buffer_.emplace(file, kStreamBufferBytes);
  } catch (const std::system_error& error) {
    throw DeviceError({sqlstate::kOutOfMemory, "could not map the compute server's batch memory",
                       std::string(error.what()) + "."});
  }
  buffer_id_ = lease.id;
  return buffer_->bytes();
}

Reply Connection::receive_reply() {
  if (!next_header() && wait_briefly()) read_available();
  std::optional<FrameHeader> header;
  while (!(header = next_header())) {
    wait(WL_SOCKET_READABLE);
    read_available();
  }
  return take_reply(*header);
}

Reply Connection::take_reply(const FrameHeader& header) {
  Reply reply =
      decode_reply(header, std::string_view(inbox_).substr(sizeof(FrameHeader), header.body_bytes));
  inbox_.erase(0, sizeof(FrameHeader) + header.body_bytes);
  if (inbox_.capacity() > kMaxIdleInboxBytes) inbox_.shrink_to_fit();
  return reply;
}

// The server's own reason, if it gave one, says more than the socket's.
void Connection::throw_hung_up(int error_number) {
  while (const std::optional<FrameHeader> header = next_header()) {
    const Reply reply = take_reply(*header);
    if (std::holds_alternative<Report>(reply)) throw_unexpected(reply);
  }
  throw lost(error_number);
}

void Connection::throw_unexpected(const Reply& reply) {
  const auto* given = std::get_if<Report>(&reply);
  Report report = given != nullptr ? *given
                                   : Report{sqlstate::kProtocolViolation,
                                            "unexpected reply from the compute server"};
  if (report.hint.empty()) report.hint = kFallbackHint;
  throw DeviceError(std::move(report));
}

std::optional<FrameHeader> Connection::next_header() const {
  FrameHeader header{};
  if (inbox_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, inbox_.data(), sizeof header);
  const size_t size = checked_body_size(header);
  return inbox_.size() - sizeof header >= size ? std::optional(header) : std::nullopt;
}

void Connection::read_available() {
  static std::array<char, 1 << 16> block;
  for (;;) {
    const long received = receive_with_descriptor(socket_.get(), block, attached_);
    if (received < 0 && would_block()) return;
    if (received <= 0) throw_hung_up(received == 0 ? 0 : errno);
    inbox_.append(block.data(), received);
    if (static_cast<size_t>(received) < block.size()) return;
  }
}

long Connection::ms_to_deadline() const {
  return std::max<long>(0, std::chrono::ceil<std::chrono::milliseconds>(deadline_.end_in_crowd() -
                                                                        Deadline::clock::now())
                               .count());
}

// Waiting on the latch too takes six system calls. A signal ends this wait as well, and one that
// comes just before it is seen after it.
bool Connection::wait_briefly() {
  pg::check_for_interrupts();
  if (spin_until_readable(socket_.get(), spin_)) return true;
  pollfd watched{socket_.get(), POLLIN, 0};
  pgstat_report_wait_start(pg::call(pg::device_wait_event));
  const int ready = poll(&watched, 1, static_cast<int>(std::min(kBriefWaitMs, ms_to_deadline())));
  pgstat_report_wait_end();
  return ready > 0;
}

void Connection::wait(int socket_events) {
  pg::check_for_interrupts();
  count_crowd();
  const long timeout_ms = std::min(wait_limit_ms_, ms_to_deadline());
  const int events = pg::call(WaitLatchOrSocket, MyLatch,
                              WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | socket_events |
                                  (timeout_ms == kNoLimit ? 0 : WL_TIMEOUT),
                              socket_.get(), timeout_ms, pg::call(pg::device_wait_event));
  if ((events & WL_TIMEOUT) != 0) {
    check_deadline();
    if (timeout_ms == wait_limit_ms_ && !is_merely_queued()) throw lost(ETIMEDOUT);
  }
  if ((events & WL_LATCH_SET) != 0) ResetLatch(MyLatch);
  pg::check_for_interrupts();
}

// Queries that left a queue for the host would take so much of the CPU that all others followed.
bool Connection::is_merely_queued() const {
  const std::unique_ptr<Connection> inquiry = is_inquiry_ ? nullptr : open();
  if (!inquiry) return false;
  inquiry->is_inquiry_ = true;
  inquiry->limit_waits(wait_limit_ms_);
  return inquiry->ask<ServerStatus>(GetStatus{}).ms_since_launch < wait_limit_ms_ / 2;
}

}  // namespace offload
