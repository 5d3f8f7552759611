#include "pg/client/runtime_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "pg/compat/border.h"
#include "protocol/messages.h"
#include "protocol/runtime_files.h"

extern "C" {
#include <access/xlog.h>
#include <common/file_perm.h>
#include <miscadmin.h>
}

namespace offload {

// The server runs the programs in this folder, and other users may be able to write in its parent.
void make_runtime_folder() {
  for (const char* folder : {kSocketFolder, kRuntimeFolder}) {
    if (mkdir(folder, pg_dir_create_mode) != 0 && errno != EEXIST) check_system_call(-1, folder);
  }
  struct stat folder {};
  check_system_call(lstat(kRuntimeFolder, &folder), kRuntimeFolder);
  if (folder.st_uid == geteuid()) return;
  throw Error({sqlstate::kObjectNotInPrerequisiteState,
               format_text("directory \"{}\" has wrong ownership", kRuntimeFolder), "",
               "Remove it, or give it to the user that runs PostgreSQL."});
}

Descriptor open_cluster_file(std::string_view suffix) {
  try {
    make_runtime_folder();
  } catch (const std::exception&) {
    return {};  // the supervisor reports the failure
  }
  return Descriptor(
      open(cluster_file_path(suffix).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, pg_file_create_mode));
}

std::string cluster_file_path(std::string_view suffix) {
  const uint64_t cluster =
      XXH3_64bits_withSeed(DataDir, std::strlen(DataDir), GetSystemIdentifier());
  return format_text("{}/{:x}.{}", kRuntimeFolder, cluster, suffix);
}

bool try_to_lock(const Descriptor& file) {
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool is_locked(const Descriptor& file) {
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace offload
