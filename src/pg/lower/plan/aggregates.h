// An aggregate as words of a group, and as what the host adds for the rows that it settles.
#pragma once

#include "pg/lower/plan/group_words.h"
#include "pg/sources/raw_reader.h"

namespace offload {

struct LoweredAggregate {
  // A row counts only if none of these inputs is null. An aggregate's FILTER is part of them.
  std::vector<Expr*> inputs;
  // Reads the result in a later kernel. If this function is empty, only the host can finish the
  // aggregate.
  std::function<NodeId(Graph&)> value;
  // Adds a row's inputs to a total, whose count has been raised already. What is kept goes into
  // `memory`.
  std::function<void(HostTotal&, std::span<const Datum> inputs, MemoryContext memory)> add;
  std::function<NullableDatum(const GroupRow&, const HostTotal&)> finish;

  // Some values cannot be compared in one word. Their groups are split by more keys, and the host
  // adds each part's value as if it were an input.
  std::vector<GroupWord> splitting_keys;
  // Reads the value of a part of a group. A text contest has this function too, for the parts that
  // the host gets for any reason.
  std::function<NullableDatum(const GroupRow&)> read_part;
};

struct AggregateInput {
  const Aggref* aggregate;
  std::vector<NodeId> values;  // the inputs, which are null where the FILTER fails
  size_t text_bytes;
  std::optional<NodeId> sort_key;  // for a text in min or max, its sort key if the host makes one
};

// Returns the values that the aggregate takes of a row, which are null where its FILTER fails.
std::vector<Expr*> inputs_of(const Aggref* aggregate);
// Leaves `inputs` to the caller. Throws Declined.
LoweredAggregate lower_aggregate(GroupWords& sink, const AggregateInput& input);

// The next four functions are the cases of lower_aggregate.
LoweredAggregate lower_exact_sum(GroupWords& sink, NodeId value, Oid type, std::string_view name);
LoweredAggregate lower_interval_sum(GroupWords& sink, NodeId value, bool is_average);
LoweredAggregate lower_float_aggregate(GroupWords& sink, const AggregateInput& input);
LoweredAggregate lower_extreme(GroupWords& sink, const AggregateInput& input, Oid ordering);

// Only min, max, bool_and and bool_or have a sort operator.
Oid sort_operator_of(Oid aggregate);

// Replaces a total by a copy of `value`.
void keep_total(Datum& total, Datum value, RawFormat format, MemoryContext memory);

}  // namespace offload
