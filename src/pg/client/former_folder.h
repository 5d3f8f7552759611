// Version 0.1 kept its socket in pgsql_tmp_offload, where it makes pg_rewind fail.
#pragma once

namespace offload {

// Removes the folder pgsql_tmp_offload if it exists, and makes a compute server that listens there
// exit. What cannot be removed now is left to the next process that loads the library.
void remove_former_folder();

}  // namespace offload
