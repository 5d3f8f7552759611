// The folder that has a cluster's programs, locks and history.
#pragma once

#include <string_view>

#include "common/posix.h"

namespace offload {

// Throws if it belongs to another user.
void make_runtime_folder();

// Opens or creates a file in it that is this cluster's own, even after the machine has restarted.
// Returns no descriptor on any failure.
Descriptor open_cluster_file(std::string_view suffix);

}  // namespace offload
