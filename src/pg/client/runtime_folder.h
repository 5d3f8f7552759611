// The folder that has a cluster's programs, locks and history.
#pragma once

#include <string_view>

#include "common/posix.h"

namespace offload {

// Throws if the folder belongs to another user.
void make_runtime_folder();

// Names a file in the runtime folder that is this cluster's own, even after the machine has
// restarted.
std::string cluster_file_path(std::string_view suffix);
// Opens or creates the file that cluster_file_path() names. Returns no descriptor on any failure.
Descriptor open_cluster_file(std::string_view suffix);

// A lock on a file ends with its descriptor, and can be tested without taking it.
bool try_to_lock(const Descriptor& file);
bool is_locked(const Descriptor& file);

}  // namespace offload
