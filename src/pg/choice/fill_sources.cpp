#include "pg/choice/fill_sources.h"

#include "pg/lower/lowering.h"
#include "pg/nodes/cache_filling.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/raw_reader.h"

namespace offload {
namespace {

// Throws Declined.
std::vector<ColumnSource> sources_of_expression(TupleDesc descriptor, Expr* expression) {
  for (const Var* column : pg::variables_in(expression)) {
    if (column->varattno > descriptor->natts ||
        TupleDescAttr(descriptor, column->varattno - 1)->atttypid != column->vartype)
      return {};
  }
  Lowering lowering(1, {HostColumns::Harmless});
  lowering.lower(expression);
  return lowering.scan().columns;
}

}  // namespace

std::vector<ColumnSource> sources_with_keys(const HeapScan& heap,
                                            const std::vector<ColumnKey>& keys) {
  TupleDesc descriptor = RelationGetDescr(heap.relation);
  std::vector<ColumnSource> candidates;
  for (const ColumnKey& key : keys) {
    if (key.attribute > descriptor->natts ||
        TupleDescAttr(descriptor, key.attribute - 1)->attisdropped)
      continue;
    candidates.push_back(RawFormat::of(TupleDescAttr(descriptor, key.attribute - 1)->atttypid)
                             .source(key.attribute));
    try {
      Expr* expression = expression_behind(key);
      std::ranges::move(expression != nullptr ? sources_of_expression(descriptor, expression)
                                              : sources_of_attribute(heap.relation, key.attribute),
                        std::back_inserter(candidates));
    } catch (const Declined&) {
      // A device can only carry such a value.
    }
  }
  const std::vector<ColumnKey> known = describe_table(heap, candidates).columns;
  std::vector<ColumnSource> found;
  for (const ColumnKey& key : keys) {
    if (const auto same = std::ranges::find(known, key); same != known.end())
      found.push_back(candidates[same - known.begin()]);
  }
  return found;
}

}  // namespace offload
