#pragma once

#include <fmt/format.h>
#include <string>
#include <utility>

namespace offload {

// Indented lines of OpenCL C.
class SourceWriter {
 public:
  template <typename... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Values>(values)...);
    text_ += '\n';
  }

  template <typename... Values>
  void open(fmt::format_string<Values...> format, Values&&... values) {
    line("{} {{", fmt::format(format, std::forward<Values>(values)...));
    ++depth_;
  }

  void close() {
    --depth_;
    line("}}");
  }

  void blank() { text_ += '\n'; }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace offload
