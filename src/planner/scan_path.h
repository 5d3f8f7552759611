#pragma once

namespace offload {

// Lets the planner consider an OffloadScan for each table.
void install_scan_hook();

}  // namespace offload
