#include "common/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "common/stopwatch.h"

namespace offload {
namespace {

struct Envelope {
  Envelope(void* data, size_t size) : body{data, size} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }
  iovec body;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{};
};

}  // namespace

long check_system_call(long result, const char* name) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), name);
  return result;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor create_memory_file(size_t size) {
  Descriptor file(check_system_call(memfd_create("pg_offload", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                    "memfd_create"));
  check_system_call(ftruncate(file.get(), size), "ftruncate");
  // A file that shrank under its mapping would kill a backend with SIGBUS.
  check_system_call(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK), "fcntl");
  return file;
}

SharedMapping::SharedMapping(const Descriptor& file, size_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  check_system_call(address == MAP_FAILED ? -1 : 0, "mmap");
  bytes_ = {static_cast<std::byte*>(address), size};
}

SharedMapping::~SharedMapping() { munmap(bytes_.data(), bytes_.size()); }

Descriptor connect_to_own_socket(const std::string& path) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.uid != geteuid())
    return {};
  return connection;
}

long send_with_descriptor(int socket, std::span<const char> data, const Descriptor& attached) {
  Envelope envelope(const_cast<char*>(data.data()), data.size());
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = attached.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  return sendmsg(socket, &envelope.header, MSG_NOSIGNAL);
}

bool spin_until_readable(int socket, std::chrono::nanoseconds longest) {
  pollfd watched{socket, POLLIN, 0};
  for (const Stopwatch spun; std::chrono::nanoseconds(spun.nanoseconds()) < longest;) {
    if (poll(&watched, 1, 0) > 0) return true;
  }
  return false;
}

long receive_with_descriptor(int socket, std::span<char> data, Descriptor& attached) {
  Envelope envelope(data.data(), data.size());
  const long received = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = received > 0 ? CMSG_FIRSTHDR(&envelope.header) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    attached = Descriptor(number);
  }
  return received;
}

}  // namespace offload
