#include <cstring>

#include "pg/lower/registry.h"

extern "C" {
#include <port/pg_bswap.h>
}

namespace offload {
namespace {

constexpr Type kUuid{"uuid"};

template <size_t Half>
int64_t half_of(const char* uuid) {
  uint64_t word = 0;
  std::memcpy(&word, uuid + Half * sizeof word, sizeof word);
  return pg_ntoh64(word);
}

// Columns hold complements: as it stands, the half 8000-000000000001 of a hand-numbered uuid is one
// of IntegerBuilder's markers.
NodeId uuid_column(Lowering& lowering, const Var& variable) {
  const auto read_high = [](const char* uuid) { return ~half_of<0>(uuid); };
  const auto read_low = [](const char* uuid) { return ~half_of<1>(uuid); };
  const NodeId high =
      lowering.column(integer_source(variable.varattno, "high", read_high), kInteger);
  const NodeId low = lowering.column(integer_source(variable.varattno, "low", read_low), kInteger);
  return lowering.graph().call("uuid_from_complements", kUuid, {high, low});
}

NodeId uuid_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kUuid, [](Datum value, ArgumentWriter& out) {
    out.set_words(half_of<0>(pg::bytes_at(value)), half_of<1>(pg::bytes_at(value)));
  });
}

NodeId compare_uuids(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId left = lowering.lower(call.arguments[0]);
  const NodeId right = lowering.lower(call.arguments[1]);
  const auto less = [&](NodeId low, NodeId high) {
    return graph.call("uuid_less", kBoolean, {low, high});
  };
  switch (call.function.comparison) {
    case Comparison::Equal: return graph.call("uuid_equal", kBoolean, {left, right});
    case Comparison::NotEqual:
      return graph.negate(graph.call("uuid_equal", kBoolean, {left, right}));
    case Comparison::Less: return less(left, right);
    case Comparison::LessOrEqual: return graph.negate(less(right, left));
    case Comparison::Greater: return less(right, left);
    default: return graph.negate(less(left, right));
  }
}

}  // namespace

Family uuid_family() {
  Family family{"UUID"};
  family.types = {{UUIDOID, kUuid, uuid_column, uuid_argument}};
  family.add_comparisons(compare_uuids,
                         {F_UUID_EQ, F_UUID_NE, F_UUID_LT, F_UUID_LE, F_UUID_GT, F_UUID_GE});
  return family;
}

}  // namespace offload
