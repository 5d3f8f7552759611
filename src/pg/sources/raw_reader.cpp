#include "pg/sources/raw_reader.h"

#include "pg/compat/border.h"
#include "pg/sources/text_reader.h"

extern "C" {
#include <access/tupmacs.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

class FixedBytesReader final : public BuildingReader<TextBuilder> {
 public:
  explicit FixedBytesReader(size_t length) : length_(length) {}

  void append(StoredValues values, size_t& /*spare_bytes*/) override {
    for (const char* value : values)
      value == nullptr ? builder_.append_null() : builder_.append({value, length_});
  }

 private:
  size_t length_;
};

}  // namespace

RawFormat RawFormat::of(Oid type) {
  RawFormat format{};
  pg::call(get_typlenbyval, type, &format.length, &format.by_value);
  return format;
}

ColumnSource RawFormat::source(AttrNumber attribute) const {
  if (by_value) {
    return integer_source(attribute, "datum", [size = length](const char* value) {
      return static_cast<int64_t>(fetch_att(value, true, size));
    });
  }
  if (length < 0) return text_source(attribute);
  return {attribute, "fixed bytes",
          [size = length] { return std::make_unique<FixedBytesReader>(size); }};
}

Datum RawFormat::datum(std::string_view bytes) const {
  if (length < 0)
    return PointerGetDatum(pg::call(cstring_to_text_with_len, bytes.data(), bytes.size()));
  char* copy = static_cast<char*>(pg::call(palloc, bytes.size()));
  std::ranges::copy(bytes, copy);
  return PointerGetDatum(copy);
}

}  // namespace offload
