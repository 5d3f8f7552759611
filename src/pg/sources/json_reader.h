// Columns made from one field of a jsonb attribute. Each holds a fact about the documents and never
// the result of a comparison, because resident columns serve everybody.
#pragma once

#include "pg/sources/column_reader.h"
#include "pg/sources/json_value.h"

namespace offload {

// A larger document, once decompressed, is left to PostgreSQL.
inline constexpr size_t kMaxDocumentBytes = size_t{4} << 20;

// A column is null where the path leads nowhere.
struct JsonField {
  AttrNumber attribute;
  JsonPath path;
};

// Columns of text.

// Returns a column of what ->> gives.
ColumnSource json_text_source(const JsonField& field);
// Returns a column of what jsonb_typeof gives.
ColumnSource json_kind_source(const JsonField& field);
// Returns a column of the field's json_identity.
ColumnSource json_identity_source(const JsonField& field);
// The identity of one of the field's members, or an empty text if it has no such member.
ColumnSource json_member_source(const JsonField& field, const std::string& key);
// The strings that ? looks among, each followed by a zero byte: an object's keys, an array's
// strings, or the field itself. With `only_key`, an object's other keys are left out.
ColumnSource json_names_source(const JsonField& field, const std::optional<std::string>& only_key);

// Whether a cast applies to the result of -> or of ->>.
enum class JsonCast : uint8_t { OfValue, OfText };

// A column of integers. `convert` is given a scalar's kind and its text, and returns
// IntegerBuilder::known(...) or kUnsure. `name` stands for it in the column's form.
using JsonConverter = int64_t (*)(JsonCast, JsonKind, std::string_view text);
ColumnSource json_cast_source(const JsonField& field, JsonCast cast, std::string_view name,
                              JsonConverter convert);

}  // namespace offload
