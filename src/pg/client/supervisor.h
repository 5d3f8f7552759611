// The background worker that starts the compute server, restarts it, and takes it down.
#pragma once

namespace offload {

// The worker's body. Returns at once if another worker has the job.
void supervise_server();

// Returns whether some worker is supervising the server now.
bool is_supervised();

// Returns whether the server has work before any query asks for it.
bool has_columns_to_refill();

}  // namespace offload
