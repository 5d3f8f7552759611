#pragma once

#include <fmt/core.h>
#include <string>
#include <string_view>
#include <vector>

namespace offload {

// fmt's implementation takes seconds to compile, so one file does it for all.
std::string format_erased(fmt::string_view pattern, fmt::format_args values);

template <typename... Values>
std::string format_text(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return format_erased(pattern, fmt::make_format_args(values...));
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace offload
