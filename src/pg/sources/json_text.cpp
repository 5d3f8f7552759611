#include "pg/sources/json_text.h"

#include <array>
#include <cstring>

#include "pg/compat/border.h"
#include "pg/sources/numeric_format.h"

extern "C" {
#include <utils/fmgrprotos.h>
}

namespace offload {
namespace {

constexpr int kMaxPrintedDepth = 64;

void print_long_number(std::string_view stored, std::string& out) {
  const std::string aligned(stored);
  char* text = pg::call([&] {
    return DatumGetCString(DirectFunctionCall1(numeric_out, PointerGetDatum(aligned.data())));
  });
  out += text;
  pfree(text);
}

void print_number(std::string_view stored, std::string& out) {
  const size_t header = VARATT_IS_SHORT(stored.data()) ? VARHDRSZ_SHORT : VARHDRSZ;
  const StoredNumeric number(stored.substr(header));
  const size_t scale = number.scale();
  const Mantissa mantissa = number.at_scale(number.scale());
  if (!mantissa.fits(64)) return print_long_number(stored, out);

  const std::string digits = std::to_string(std::abs(static_cast<int64_t>(mantissa.whole)));
  if (mantissa.whole < 0) out += '-';
  if (digits.size() <= scale) out.append(scale + 1 - digits.size(), '0');
  out.append(digits.data(), digits.size());
  if (scale > 0) out.insert(out.end() - scale, '.');
}

void print_string(std::string_view characters, std::string& out) {
  out += '"';
  for (const char character : characters) {
    switch (character) {
      case '"': out += "\\\""; break;
      case '\\': out += "\\\\"; break;
      case '\b': out += "\\b"; break;
      case '\f': out += "\\f"; break;
      case '\n': out += "\\n"; break;
      case '\r': out += "\\r"; break;
      case '\t': out += "\\t"; break;
      default:
        if (static_cast<unsigned char>(character) >= ' ') {
          out += character;
        } else {
          out += format_text("\\u{:04x}", static_cast<int>(character));
        }
    }
  }
  out += '"';
}

// Unlike PostgreSQL's printer, this one can give up: a few stored bytes of a number may print as
// 100 kB.
class Printer {
 public:
  Printer(size_t max_bytes, std::string& out) : max_bytes_(max_bytes), out_(out) {}

  bool print(const JsonValue& value, int depth) {
    switch (value.kind()) {
      case JsonKind::String: print_string(value.bytes(), out_); break;
      case JsonKind::Number: print_number(value.bytes(), out_); break;
      case JsonKind::False: out_ += "false"; break;
      case JsonKind::True: out_ += "true"; break;
      case JsonKind::Null: out_ += "null"; break;
      default:
        if (depth == kMaxPrintedDepth || !print_children(value, depth + 1)) return false;
    }
    return out_.size() <= max_bytes_;
  }

 private:
  bool print_children(const JsonValue& container, int depth) {
    const bool is_object = container.kind() == JsonKind::Object;
    out_ += is_object ? '{' : '[';
    for (uint32_t index = 0, size = container.size(); index < size; ++index) {
      if (index > 0) out_ += ", ";
      if (!print(container.child(index), depth)) return false;
      if (!is_object) continue;
      out_ += ": ";
      if (!print(container.child(size + index), depth)) return false;
    }
    out_ += is_object ? '}' : ']';
    return true;
  }

  size_t max_bytes_;
  std::string& out_;
};

}  // namespace

std::string_view scalar_text(const JsonValue& value, std::string& scratch) {
  if (value.kind() == JsonKind::String) return value.bytes();
  if (value.kind() != JsonKind::Number) return value.kind() == JsonKind::True ? "true" : "false";
  scratch.clear();
  print_number(value.bytes(), scratch);
  return scratch;
}

std::optional<std::string_view> container_text(const JsonValue& value, size_t max_bytes,
                                               std::string& scratch) {
  scratch.clear();
  if (!Printer(max_bytes, scratch).print(value, 0)) return std::nullopt;
  return scratch;
}

std::string_view json_identity(const JsonValue& value, std::string& scratch) {
  static constexpr std::array kTags{'"', '#', 'f', 't', 'n', '[', '{'};
  scratch.clear();
  scratch += kTags[static_cast<size_t>(value.kind())];
  if (value.kind() == JsonKind::String) scratch += value.bytes();
  if (value.kind() == JsonKind::Number) {
    print_number(value.bytes(), scratch);
    if (scratch.find('.') != std::string::npos) {
      while (scratch.back() == '0') scratch.pop_back();
      if (scratch.back() == '.') scratch.pop_back();
    }
  }
  return scratch;
}

}  // namespace offload
