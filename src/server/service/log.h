#pragma once

#include <cstdio>
#include <string>

namespace offload {

// Standard error is PostgreSQL's log.
inline void log_line(const std::string& message) {
  std::fprintf(stderr, "pg_offload_server: %s\n", message.c_str());
}

}  // namespace offload
