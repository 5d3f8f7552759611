#include "lowering/grouping.h"

#include <algorithm>

#include "lowering/aggregates.h"
#include "lowering/limits.h"
#include "lowering/registry.h"

namespace offload {
namespace {

// A row's words live in registers, and one word has a null flag for each key.
constexpr size_t kMaxGroupWords = 128;
constexpr size_t kMaxOutputs = 62;

// The first key word has the flags, and is there even without keys, so that a slot is never empty.
constexpr size_t kNullFlagsWord = 0;

bool is_json(const Expr* key) { return sql_type(pg::type_of(key)).oid == JSONBOID; }

// A node that is null where the key is.
NodeId key_node(Lowering& lowering, Expr* key) {
  return is_json(key) ? lowering.lower_call(F_JSONB_TYPEOF, {key}, InvalidOid)
                      : lowering.lower(key);
}

OutputReader lower_key(Lowering& lowering, SinkBuilder& builder, const GroupOutput& key,
                       int64_t null_flag) {
  Packed packed = is_json(key.expression) ? pack_json(lowering, key.expression, key.text_words)
                                          : pack(lowering.graph(), lowering.lower(key.expression),
                                                 pg::type_of(key.expression), key.text_words);
  return [null_flag, read = key_reader(builder, std::move(packed))](
             const GroupRow& row) -> std::optional<Datum> {
    if ((row.key(kNullFlagsWord) & null_flag) != 0) return std::nullopt;
    return read(row);
  };
}

// Such as avg(x * 2) and stddev(x * 2), whose constants would otherwise be separate arguments.
bool share_state(const Expr* left, const Expr* right) {
  return IsA(left, Aggref) && IsA(right, Aggref) &&
         pg::as<Aggref>(left)->aggtransno == pg::as<Aggref>(right)->aggtransno;
}

}  // namespace

std::function<Datum(const GroupRow&)> key_reader(SinkBuilder& sink, Packed packed) {
  std::vector<size_t> positions;
  positions.reserve(packed.words.size());
  for (const NodeId word : packed.words) positions.push_back(sink.key(word));
  return [positions, unpack = std::move(packed.unpack),
          words = std::vector<int64_t>(positions.size())](const GroupRow& row) mutable {
    std::ranges::transform(positions, words.begin(),
                           [&](size_t position) { return row.key(position); });
    return unpack(words);
  };
}

size_t SinkBuilder::key(NodeId word) {
  return add(sink_.keys, graph_.call("group_key", kInteger, {or_zero(word)}, kDoubts));
}

size_t SinkBuilder::count(NodeId value) {
  return add(sink_.sums,
             graph_.choose(graph_.is_null(value), graph_.literal(1), graph_.literal(0)));
}

NodeId SinkBuilder::or_zero(NodeId word) {
  if (graph_[word].op == Op::Literal) return word;
  return graph_.choose(graph_.is_null(word), graph_.literal(0), word);
}

size_t SinkBuilder::add(std::vector<NodeId>& words, NodeId word) {
  const size_t position = std::ranges::find(words, word) - words.begin();
  if (position == words.size()) words.push_back(word);
  return position;
}

std::vector<OutputReader> lower_grouping(Lowering& lowering,
                                         const std::vector<GroupOutput>& outputs) {
  if (outputs.size() > kMaxOutputs)
    throw Declined{format_text("it has more than {} keys and aggregates", kMaxOutputs)};
  Graph& graph = lowering.graph();
  NodeId null_flags = graph.literal(0);
  bool has_keys = false;
  for (size_t index = 0; index < outputs.size(); ++index) {
    check_condition_size(outputs[index].expression);
    if (IsA(outputs[index].expression, Aggref)) continue;
    const NodeId key = key_node(lowering, outputs[index].expression);
    const NodeId flag =
        graph.choose(graph.is_null(key), graph.literal(int64_t{1} << index), graph.literal(0));
    null_flags = has_keys ? graph.call("wrapping_add", kInteger, {null_flags, flag}) : flag;
    has_keys = true;
  }

  GroupSink sink;
  SinkBuilder builder(graph, sink);
  builder.key(null_flags);
  builder.sum(graph.literal(1));
  std::vector<OutputReader> readers;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const GroupOutput& output = outputs[index];
    size_t first = 0;
    while (first < index && !share_state(outputs[first].expression, output.expression)) ++first;
    if (first < index) {
      readers.push_back(readers[first]);
    } else if (IsA(output.expression, Aggref)) {
      readers.push_back(lower_aggregate(lowering, builder, output));
    } else {
      readers.push_back(lower_key(lowering, builder, output, int64_t{1} << index));
    }
  }
  if (sink.shape().words > kMaxGroupWords) {
    throw Declined{
        format_text("a group would take more than {} bytes", kMaxGroupWords * sizeof(int64_t))};
  }
  lowering.scan().pipeline.sink = std::move(sink);
  check_scan_size(lowering.scan());
  return readers;
}

}  // namespace offload
