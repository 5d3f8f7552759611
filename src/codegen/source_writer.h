#pragma once

#include <string>

#include "common/format.h"

namespace offload {

// Indented lines of OpenCL C.
class SourceWriter {
 public:
  template <typename... Values>
  void line(fmt::format_string<const Values&...> format, const Values&... values) {
    text_.append(2 * depth_, ' ');
    text_ += format_text(format, values...);
    text_ += '\n';
  }

  template <typename... Values>
  void open(fmt::format_string<const Values&...> format, const Values&... values) {
    line("{} {{", format_text(format, values...));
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
