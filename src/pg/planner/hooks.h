#pragma once

namespace offload {

// Each hook first calls the one that was there before.
void install_planner_hooks();

}  // namespace offload
