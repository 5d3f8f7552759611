#include "protocol/runtime_files.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>

#include "common/format.h"
#include "common/posix.h"
#include "protocol/messages.h"

namespace offload {
namespace {

// PostgreSQL empties this folder of what has its prefix whenever it starts.
constexpr const char* kTemporaryFolder = "base/pgsql_tmp";

// Unlike the system identifier, this id differs between a cluster and its copy.
std::string data_directory_id() {
  struct stat directory {};
  check_system_call(stat(".", &directory), "stat");
  return format_text("{:x}.{:x}", directory.st_dev, directory.st_ino);
}

}  // namespace

std::string socket_path() {
  return format_text("{}/pg_offload.{}.socket", kSocketFolder, data_directory_id());
}

std::string lock_path() { return format_text("{}/{}.lock", kRuntimeFolder, data_directory_id()); }

// pg_stat_tmp is the second choice, since it is often a small tmpfs that is mounted noexec.
std::string driver_code_folder() {
  std::error_code ignored;
  std::filesystem::create_directory(kTemporaryFolder, ignored);
  struct statvfs volume {};
  if (statvfs(kTemporaryFolder, &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0)
    return format_text("{}/pgsql_tmp_offload_code", kTemporaryFolder);
  return format_text("{}/{}.code", kRuntimeFolder, data_directory_id());
}

}  // namespace offload
