// pg_offload_server: started by the extension's background worker, in the data directory, with a
// pipe from the worker as its standard input.
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "protocol/codec.h"
#include "server/log.h"
#include "server/session.h"

namespace offload {
namespace {

using Socket = asio::local::stream_protocol::socket;

constexpr auto kHousekeepingPeriod = std::chrono::seconds(2);

constexpr auto kAcceptRetryDelay = std::chrono::milliseconds(50);

void send_answer(Socket& socket, const Reply& reply, const Descriptor* attached) {
  const std::string frame = encode_frame(reply);
  size_t sent = 0;
  if (attached != nullptr) {
    sent = check_system_call(send_with_descriptor(socket.native_handle(), frame, *attached),
                             "sendmsg");
  }
  asio::write(socket, asio::buffer(frame) + sent);
}

bool has_hung_up(Socket& socket) {
  pollfd watched{socket.native_handle(), POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

// A thread for each connection: it blocks in the driver, and saves a hand-over on every request.
void serve(Socket socket, const DeviceSet& devices) {
  try {
    Session session(devices, [&] { return has_hung_up(socket); });
    for (;;) {
      FrameHeader header{};
      asio::read(socket, asio::buffer(&header, sizeof header));
      std::string body(checked_body_size(header), '\0');
      asio::read(socket, asio::buffer(body));
      const Session::Answer answer = session.answer(decode_request(std::move(body)));
      if (answer.reply) send_answer(socket, *answer.reply, answer.attached);
    }
  } catch (const Error& error) {
    log_line(error.report().message + ": " + error.report().detail);
  } catch (const std::system_error&) {
    // The backend has hung up, which is how it ends or cancels its work.
  } catch (const std::exception& error) {
    log_line(error.what());
  }
}

// Drivers would otherwise write under a home folder, which the server's user may not have.
void point_driver_caches_at_runtime_folder() {
  const std::filesystem::path folder = std::filesystem::absolute(kRuntimeFolder);
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  setenv("POCL_CACHE_DIR", (folder / "pocl").c_str(), 0);
  setenv("CUDA_CACHE_PATH", (folder / "cuda").c_str(), 0);
}

void prepare_for_many_requests() {
  rlimit files{};
  check_system_call(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
  files.rlim_cur = files.rlim_max;
  check_system_call(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
  // A query on resident columns would spend longer faulting in its messages than in its kernel.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

class Server {
 public:
  // Listens only once the devices are up, so that `auto` never waits for them.
  Server() : acceptor_(events_, fresh_endpoint()) {}

  void run() {
    asio::read(worker_, asio::buffer(&budgets_, sizeof budgets_));
    apply_budgets();
    accept();
    keep_house();
    events_.run();
  }

 private:
  static asio::local::stream_protocol::endpoint fresh_endpoint() {
    std::filesystem::remove(kSocketPath);
    return kSocketPath;
  }

  void apply_budgets() {
    for (const auto& device : devices_.usable()) {
      device->set_budgets(budgets_);
      device->residency().sweep();
    }
    asio::async_read(worker_, asio::buffer(&budgets_, sizeof budgets_),
                     [this](std::error_code worker_is_gone, size_t) {
                       // Nothing is worth saving, and drivers' exit handlers can hang on a running
                       // kernel.
                       if (worker_is_gone) std::_Exit(EXIT_SUCCESS);
                       apply_budgets();
                     });
  }

  void accept() {
    acceptor_.async_accept(unwatched_, [this](std::error_code failure, Socket socket) {
      if (failure) {
        // Out of descriptors: the connection stays in the backlog, and would fail again at once.
        std::this_thread::sleep_for(kAcceptRetryDelay);
      } else {
        std::thread(serve, std::move(socket), std::cref(devices_)).detach();
      }
      accept();
    });
  }

  void keep_house() {
    for (const auto& device : devices_.usable()) {
      device->stream_buffers().free_idle();
      device->scratch().free_idle();
      device->residency().sweep();
    }
    timer_.expires_after(kHousekeepingPeriod);
    timer_.async_wait([this](std::error_code) { keep_house(); });
  }

  DeviceSet devices_;
  Budgets budgets_;
  asio::io_context events_;
  asio::io_context
      unwatched_;  // never run, so a connection's traffic does not wake the main thread
  asio::local::stream_protocol::acceptor acceptor_;
  asio::posix::stream_descriptor worker_{events_, STDIN_FILENO};
  asio::steady_timer timer_{events_};
};

}  // namespace
}  // namespace offload

int main() {
  try {
    std::signal(SIGPIPE, SIG_IGN);
    offload::point_driver_caches_at_runtime_folder();
    offload::prepare_for_many_requests();
    offload::Server().run();
  } catch (const std::exception& error) {
    offload::log_line(error.what());
  }
  std::_Exit(EXIT_FAILURE);
}
