// What a kernel returns of a joined row: its origin, and the columns of the tables that it matched.
#pragma once

#include <span>

#include "heap/raw_reader.h"
#include "lowering/lowering.h"

namespace offload {

// Where in such a row a column lies.
struct ReturnedColumn {
  RawFormat format;
  uint32_t word;  // a text's is counted from the row's end

  // Allocates in the current memory context.
  [[nodiscard]] NullableDatum read(std::span<const uint64_t> row, std::string_view heap) const;
};

// Adds the column to the pipeline's rows. Throws Declined.
ReturnedColumn lower_returned_column(Lowering& lowering, Expr* column);

}  // namespace offload
