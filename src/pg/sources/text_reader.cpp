#include "pg/sources/text_reader.h"

#include <algorithm>

#include "pg/compat/nodes.h"

extern "C" {
#include <access/detoast.h>
}

namespace offload {
namespace {

class TextReader final : public BuildingReader<TextBuilder> {
 public:
  void append(StoredValues values, size_t& spare_bytes) override {
    for (const char* value : values) {
      if (value == nullptr) {
        builder_.append_null();
      } else if (VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value)) {
        builder_.append({VARDATA_SHORT(value), VARSIZE_SHORT(value) - VARHDRSZ_SHORT});
      } else {
        append_long(value, spare_bytes);
      }
    }
  }

 private:
  void append_long(const char* value, size_t& spare_bytes) {
    const bool is_plain = !VARATT_IS_EXTENDED(value);
    const Datum datum = PointerGetDatum(value);
    const size_t size =
        (is_plain ? VARSIZE(value) : pg::call(toast_raw_datum_size, datum)) - VARHDRSZ;
    if (size > std::min(kMaxTextBytes, spare_bytes)) return builder_.append_unsure();
    spare_bytes -= size;
    builder_.append(is_plain ? std::string_view(VARDATA(value), size) : pg::bytes_of(datum));
  }
};

}  // namespace

ColumnSource text_source(AttrNumber attribute) {
  return {attribute, "bytes", [] { return std::make_unique<TextReader>(); }};
}

}  // namespace offload
