// Where a cluster's compute server has its files. Paths are relative to the data directory, which
// is the working directory of every process that uses them, so a long one does not overflow a
// socket's address.
//
// All of them lie in folders whose contents backup tools and pg_rewind leave out. pg_stat_tmp may
// be a link to a folder that other clusters use too, so what belongs to one cluster is named for
// it.
#pragma once

#include <string>

namespace offload {

// The socket lies directly in this folder. pg_rewind does not see a socket, and would fail to
// remove a folder of ours that held one.
inline constexpr const char* kSocketFolder = "pg_stat_tmp";

std::string socket_path();
// The supervisor holds a lock on this file, which is in kRuntimeFolder.
std::string lock_path();
// Returns a folder in which a driver can write code and then load it.
std::string driver_code_folder();

}  // namespace offload
