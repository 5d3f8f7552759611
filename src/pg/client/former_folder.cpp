#include "pg/client/former_folder.h"

#include <sys/socket.h>

#include <filesystem>

#include "common/posix.h"
#include "protocol/codec.h"

namespace offload {

void remove_former_folder() {
  const std::filesystem::path folder = "pgsql_tmp_offload";
  // Any request of another version ends a server whose program has been replaced, and its
  // supervisor with it. One that does not listen yet fails to, and cannot be started again.
  std::error_code ignored;
  if (!std::filesystem::exists(folder, ignored)) return;
  if (const Descriptor socket = connect_to_own_socket(folder / "socket")) {
    const std::string frame = encode_frame(Request(GetStatus{}));
    send(socket.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  }
  std::filesystem::remove_all(folder, ignored);
}

}  // namespace offload
