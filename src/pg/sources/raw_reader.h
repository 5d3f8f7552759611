// An attribute of any type, for a device to carry along without looking at it.
#pragma once

#include "pg/sources/column_reader.h"

namespace offload {

// How a type is stored.
struct RawFormat {
  int16 length;
  bool by_value;

  static RawFormat of(Oid type);

  // A column of integers that are Datums if `by_value`, and otherwise one of texts.
  [[nodiscard]] ColumnSource source(AttrNumber attribute) const;
  // Makes a Datum from a text of source()'s column, in the current memory context.
  [[nodiscard]] Datum datum(std::string_view bytes) const;
};

}  // namespace offload
