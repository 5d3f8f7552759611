// A view of a value inside a jsonb document, in the format that utils/jsonb.h describes. It
// allocates nothing, and reads a document where it lies in the page, aligned or not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pg/compat/base.h"

namespace offload {

// The kinds are in the order of the format's type codes.
enum class JsonKind : uint8_t { String, Number, False, True, Null, Array, Object };

// One step of a path. A step of #> may have both a key and an index.
struct JsonStep {
  std::optional<std::string> key;  // a key into an object
  std::optional<int32_t> index;    // an index into an array, from its end if negative
};

using JsonPath = std::vector<JsonStep>;

class JsonValue {
 public:
  // `document` is what follows the varlena header.
  static JsonValue root(std::string_view document);

  [[nodiscard]] JsonKind kind() const { return kind_; }
  [[nodiscard]] bool is_container() const { return kind_ >= JsonKind::Array; }
  // A string's characters, a number's varlena, or a container's stored form.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  // Returns the number of a container's elements or keys. An object's values follow its keys as
  // children.
  [[nodiscard]] uint32_t size() const;
  [[nodiscard]] JsonValue child(uint32_t index) const;

  // enter_member and follow move the view, or return false if there is nowhere to go. They run for
  // every row, and copying an optional view at each step would cost more than the search.
  [[nodiscard]] bool enter_member(std::string_view key);
  [[nodiscard]] bool follow(const JsonPath& path);

 private:
  JsonValue(JsonKind kind, std::string_view bytes) : kind_(kind), bytes_(bytes) {}

  [[nodiscard]] bool follow(const JsonStep& step);
  [[nodiscard]] uint32_t entry(uint32_t index) const;
  [[nodiscard]] uint32_t offset(uint32_t index) const;
  [[nodiscard]] const char* contents() const;

  JsonKind kind_;
  std::string_view bytes_;
};

}  // namespace offload
