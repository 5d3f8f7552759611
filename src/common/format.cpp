#define FMT_HEADER_ONLY
#include "common/format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace offload {

std::string format_erased(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

}  // namespace offload
