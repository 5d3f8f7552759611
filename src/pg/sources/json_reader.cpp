#include "pg/sources/json_reader.h"

#include <algorithm>
#include <array>

#include "pg/compat/border.h"
#include "pg/sources/json_text.h"
#include "pg/sources/text_reader.h"

extern "C" {
#include <access/detoast.h>
}

namespace offload {
namespace {

class TextOutput {
 public:
  using Builder = TextBuilder;

  TextOutput(Builder& builder, size_t /*count*/, size_t& spare_bytes)
      : builder_(builder), spare_bytes_(spare_bytes) {}

  [[nodiscard]] size_t room() const { return std::min(kMaxTextBytes, spare_bytes_); }

  void null() { builder_.append_null(); }
  void unsure() { builder_.append_unsure(); }
  // Every text counts against the spare bytes, since it may be longer than its stored form.
  void add(std::string_view text) {
    if (text.size() > room()) return unsure();
    spare_bytes_ -= text.size();
    builder_.append(text);
  }

 private:
  Builder& builder_;
  size_t& spare_bytes_;
};

class IntegerOutput {
 public:
  using Builder = IntegerBuilder;

  IntegerOutput(Builder& builder, size_t count, size_t& /*spare_bytes*/)
      : next_(builder.extend(count)) {}

  void null() { add(Builder::kNull); }
  void unsure() { add(Builder::kUnsure); }
  void add(int64_t value) { *next_++ = value; }

 private:
  int64_t* next_;
};

// `Describe` takes the field, a scratch string and the output, to which it adds one value.
template <typename Output, typename Describe>
class JsonReader final : public BuildingReader<typename Output::Builder> {
 public:
  JsonReader(JsonPath path, Describe describe)
      : path_(std::move(path)), describe_(std::move(describe)) {}

  void append(StoredValues values, size_t& spare_bytes) override {
    Output out(this->builder_, values.size(), spare_bytes);
    // A document spans more cache lines than the page's reader has fetched.
    for (const char* value : values) {
      if (value != nullptr) __builtin_prefetch(value + kCacheLine);
    }
    for (const char* value : values) {
      if (value == nullptr) {
        out.null();
      } else if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)) {
        read_toasted(value, out);
      } else {
        read(value, out);
      }
    }
  }

 private:
  void read(const char* document, Output& out) {
    JsonValue field = JsonValue::root({VARDATA_ANY(document), VARSIZE_ANY_EXHDR(document)});
    if (field.follow(path_)) {
      describe_(field, scratch_, out);
    } else {
      out.null();
    }
  }

  void read_toasted(const char* value, Output& out) {
    pg::check_for_interrupts();
    if (pg::call(toast_raw_datum_size, PointerGetDatum(value)) - VARHDRSZ > kMaxDocumentBytes) {
      return out.unsure();
    }
    varlena* document =
        pg::call(detoast_attr, reinterpret_cast<varlena*>(const_cast<char*>(value)));
    read(reinterpret_cast<const char*>(document), out);
    // One page may point to hundreds of large documents.
    pfree(document);
  }

  JsonPath path_;
  Describe describe_;
  std::string scratch_;
};

// A key is written with its length, so that no key can pass for a part of a path.
std::string key_form(const std::string& key) { return format_text("{}:{}", key.size(), key); }

template <typename Output, typename Describe>
ColumnSource json_source(const JsonField& field, std::string_view fact, Describe describe) {
  std::string form = format_text("json {} at ", fact);
  for (const JsonStep& step : field.path) {
    form += '/';
    if (step.key) form += key_form(*step.key);
    if (step.index) form += format_text("[{}]", *step.index);
  }
  return {field.attribute, std::move(form), [path = field.path, describe] {
            return std::make_unique<JsonReader<Output, Describe>>(path, describe);
          }};
}

void add_name(std::string_view name, std::string& names) {
  names += name;
  names += '\0';
}

}  // namespace

ColumnSource json_text_source(const JsonField& field) {
  return json_source<TextOutput>(
      field, "text", [](const JsonValue& value, std::string& scratch, TextOutput& out) {
        if (value.kind() == JsonKind::Null) return out.null();
        if (!value.is_container()) return out.add(scalar_text(value, scratch));
        const std::optional<std::string_view> text = container_text(value, out.room(), scratch);
        return text ? out.add(*text) : out.unsure();
      });
}

ColumnSource json_kind_source(const JsonField& field) {
  static constexpr std::array<std::string_view, 7> kNames{"string", "number", "boolean", "boolean",
                                                          "null",   "array",  "object"};
  return json_source<TextOutput>(field, "kind",
                                 [](const JsonValue& value, std::string&, TextOutput& out) {
                                   out.add(kNames[static_cast<size_t>(value.kind())]);
                                 });
}

ColumnSource json_identity_source(const JsonField& field) {
  return json_source<TextOutput>(field, "identity",
                                 [](const JsonValue& value, std::string& scratch, TextOutput& out) {
                                   out.add(json_identity(value, scratch));
                                 });
}

ColumnSource json_member_source(const JsonField& field, const std::string& key) {
  return json_source<TextOutput>(
      field, "member " + key_form(key),
      [key](JsonValue& value, std::string& scratch, TextOutput& out) {
        out.add(value.enter_member(key) ? json_identity(value, scratch) : "");
      });
}

ColumnSource json_names_source(const JsonField& field, const std::optional<std::string>& only_key) {
  return json_source<TextOutput>(field, only_key ? "names " + key_form(*only_key) : "names",
                                 [only_key](JsonValue& value, std::string& names, TextOutput& out) {
                                   names.clear();
                                   if (value.kind() == JsonKind::String) {
                                     add_name(value.bytes(), names);
                                   } else if (value.kind() == JsonKind::Object && only_key) {
                                     if (value.enter_member(*only_key)) add_name(*only_key, names);
                                   } else if (value.is_container()) {
                                     for (uint32_t index = 0, size = value.size(); index < size;
                                          ++index) {
                                       const JsonValue child = value.child(index);
                                       if (child.kind() == JsonKind::String)
                                         add_name(child.bytes(), names);
                                     }
                                   }
                                   out.add(names);
                                 });
}

ColumnSource json_cast_source(const JsonField& field, JsonCast cast, std::string_view name,
                              JsonConverter convert) {
  return json_source<IntegerOutput>(
      field, format_text("{} as {}", cast == JsonCast::OfText ? "text" : "value", name),
      [cast, convert](const JsonValue& value, std::string& scratch, IntegerOutput& out) {
        if (value.kind() == JsonKind::Null && cast == JsonCast::OfText) return out.null();
        if (value.kind() == JsonKind::Null || value.is_container()) return out.unsure();
        out.add(convert(cast, value.kind(), scalar_text(value, scratch)));
      });
}

}  // namespace offload
