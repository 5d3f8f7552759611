#include "lowering/joined_rows.h"

#include "lowering/fields.h"
#include "lowering/joined_table.h"
#include "lowering/limits.h"

namespace offload {

NullableDatum ReturnedColumn::read(std::span<const uint64_t> row, std::string_view heap) const {
  const uint64_t cell = row[format.by_value ? word : row.size() - 1 - word];
  if (cell == static_cast<uint64_t>(kNullCell)) return {0, true};
  if (format.by_value) return {cell, false};
  const std::string_view bytes = heap.substr(cell >> 32, static_cast<uint32_t>(cell));
  if (format.length > 0 && bytes.size() != static_cast<size_t>(format.length))
    throw std::length_error("a joined value has the wrong length");
  return {format.datum(bytes), false};
}

ReturnedColumn lower_returned_column(Lowering& lowering, Expr* column) {
  Graph& graph = lowering.graph();
  const NodeId value = lower_raw(lowering, column);
  const auto cell = [&](NodeId word) {
    return graph.choose(graph.is_null(word), graph.literal(kNullCell), word);
  };
  RowSink& rows = lowering.scan().pipeline.rows.value();
  ReturnedColumn returned{RawFormat::of(pg::type_of(column))};
  if (returned.format.by_value) {
    rows.plain.push_back(cell(value));
    returned.word = rows.plain.size();
  } else {
    returned.word = rows.text_addresses.size();
    add_text_field(graph, rows, value, cell);
  }
  check_scan_size(lowering.scan());
  return returned;
}

}  // namespace offload
