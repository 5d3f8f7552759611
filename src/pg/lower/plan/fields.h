// A value as cells in a relation's row, and back, on a device and on the host.
#pragma once

#include "pg/lower/lowering.h"
#include "pg/sources/raw_reader.h"

namespace offload {

// The values that no cell can hold, such as a numeric NaN. A cell names one by a marker, which a
// kernel takes as unsure, so a row that needs the value comes back to the host.
class EscapedValues {
 public:
  explicit EscapedValues(MemoryContext memory) : memory_(memory) {}

  int64_t add(Datum value, RawFormat format);
  [[nodiscard]] Datum operator[](int64_t marker) const { return values_.at(marker - kUnsureCell); }
  // Returns the bytes that are held outside the memory context.
  [[nodiscard]] size_t bytes() const { return values_.capacity() * sizeof(Datum); }

 private:
  MemoryContext memory_;
  std::vector<Datum> values_;
};

struct Field {
  Expr* expression;
  Type form;
  Oid type;  // the type as the device knows it, or InvalidOid for a value that it only carries
  RawFormat storage;
  std::vector<uint32_t> words;  // the positions of the field's words in the row

  [[nodiscard]] NullableDatum read(std::span<const int64_t> row, std::string_view heap,
                                   const EscapedValues& escapes) const;
  void write(NullableDatum value, std::span<int64_t> row, std::string& heap,
             EscapedValues& escapes) const;
};

// Returns whether a kernel can compute with values of the type after they were in a relation.
bool is_computable(Oid type);
// Throws Declined unless the value can be stored.
void check_storable(const Graph& graph, NodeId value);

// A text has one word, which is its address.
std::vector<NodeId> to_cells(Graph& graph, NodeId value);
NodeId to_cell(Graph& graph, NodeId word);
// `join` is kSource or the number of a join.
NodeId from_cells(Graph& graph, const Field& field, uint32_t join);
// Returns a value that makes a recheck of any row that uses it.
NodeId unsure_value(Graph& graph, Type form);

}  // namespace offload
