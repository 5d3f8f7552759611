#include "pg/lower/plan/ranking.h"

#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/registry.h"
#include "pg/lower/sort_keys.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

constexpr int kTextWords = 4;
constexpr size_t kMaxSortWords = 16;
constexpr int kLower = -1;
constexpr int kUpper = 1;

std::vector<NodeId> text_rank_words(Graph& graph, NodeId text, int count, int side) {
  std::vector<NodeId> words(count);
  for (int index = 0; index < count; ++index) {
    words[index] =
        graph.call("text_rank", kInteger,
                   {text, graph.literal(index), graph.literal(index + 1 == count ? side : 0)},
                   kDoubts | kBrief);
  }
  return words;
}

// Words that sort as the value does, rounded to one side where they cannot be exact.
std::vector<NodeId> rank_words(Lowering& lowering, Expr* key, Oid collation, int side) {
  Graph& graph = lowering.graph();
  const Oid type = sql_type(pg::type_of(key)).oid;
  const NodeId value =
      type == BPCHAROID ? lower_unpadded(lowering, key) : lowering.lower_inexact(key);
  const Type form = graph.type(value);
  const auto word = [&](std::string_view function, int parameter) {
    return graph.call(function, kInteger, {value, graph.literal(parameter)});
  };
  if ((form == kInteger && type != ANYENUMOID) || is_decimal(form))
    return {word("wrapping_add", 0)};
  if (form == kBoolean) return {graph.call("bool_to_long", kInteger, {value})};
  if (form == kFloat) return {graph.call("float_rank", kInteger, {value})};
  // A numeric that stands for an inexact float has been rounded to 15 or 6 digits.
  if (form == kBounded) {
    const NodeId rank = word("bounded_rank", side);
    return {type == NUMERICOID ? graph.call("widen_rank", kInteger, {rank, graph.literal(side)})
                               : rank};
  }
  if (form == kNumeric) return {word("numeric_rank", side)};
  if (type == UUIDOID) return {word("uuid_rank", 0), word("uuid_rank", 1)};
  if (form != kText)
    throw Declined{
        format_text("the device cannot sort type {}", pg::call(format_type_be, pg::type_of(key)))};

  require_bytewise_order(collation);
  return text_rank_words(graph, value, kTextWords, side);
}

bool is_descending(const SortKey& key) {
  const Oid type = pg::call(getBaseType, pg::type_of(key.expression));
  const TypeCacheEntry* order =
      pg::call(lookup_type_cache, type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
  if (key.ordering != order->lt_opr && key.ordering != order->gt_opr)
    throw Declined{"the first sort key has an unusual operator"};
  return key.ordering == order->gt_opr;
}

// `sort_key` is that of a text, if it has one.
void add_words(Lowering& lowering, const SortKey& key, Expr* sort_key, int side,
               std::vector<NodeId>& words) {
  const bool descending = is_descending(key);
  Graph& graph = lowering.graph();
  const NodeId of_null = graph.literal(key.nulls_first ? INT64_MIN : INT64_MAX);
  bool is_first = true;
  const int rounding = descending ? -side : side;
  for (NodeId word :
       sort_key == nullptr
           ? rank_words(lowering, key.expression, key.collation, rounding)
           : text_rank_words(graph,
                             graph.call("primary_weights", kText, {lowering.lower(sort_key)}),
                             kMaxRankWords, rounding)) {
    if (descending) word = graph.call("bitwise_not", kInteger, {word});
    if (std::exchange(is_first, false))
      word = graph.call(side == kLower ? "lower_rank" : "upper_rank", kInteger, {word});
    words.push_back(graph.choose(graph.is_null(word), of_null, word));
  }
}

}  // namespace

Expr* sort_key_for_ranking(const std::vector<SortKey>& keys, double rows, Estimator& estimator) {
  if (keys.empty() || rows < kRowsForSortKeys) return nullptr;
  const SortKey& first = keys.front();
  if (!is_text(pg::type_of(first.expression))) return nullptr;
  // All the rows that have the last text go to the host.
  if (rows > kMaxTopRows * estimator.values(first.expression)) return nullptr;
  return make_sort_key(first.expression, first.collation);
}

TopOrder lower_ranking(StepBuilder& step, const std::vector<SortKey>& keys, Expr* sort_key) {
  Lowering& lowering = step.lowering();
  TopOrder order;
  std::vector<NodeId> lower;
  std::vector<NodeId> upper;
  for (SortKey key : keys) {
    try {
      if (upper.size() >= kMaxRankWords) throw Declined{};
      Expr*& ranked = sort_key != nullptr ? sort_key : key.expression;
      ranked = step.prepare(ranked);
      add_words(lowering, key, sort_key, kLower, lower);
      add_words(lowering, key, sort_key, kUpper, upper);
    } catch (const Declined&) {
      if (upper.empty()) throw;
      order.keeps_ties = true;
      break;
    }
  }
  order.rank_words = std::min<size_t>(upper.size(), kMaxRankWords);
  order.keeps_ties = order.keeps_ties || sort_key != nullptr || order.rank_words < upper.size();
  lower.resize(order.rank_words);
  upper.resize(order.rank_words);

  // The compute server changes these arguments as it finds better rows.
  order.threshold_slot = lowering.scan().arguments.size();
  const auto argument = [&](Type type, int64_t start) {
    return lowering.argument(nullptr, type,
                             [start](Datum, ArgumentWriter& out) { out.set_words(start); });
  };
  std::vector<NodeId> threshold(order.rank_words);
  for (NodeId& word : threshold) word = argument(kInteger, INT64_MAX);
  NodeId passes = argument(kBoolean, 1);
  for (size_t index = order.rank_words; index-- > 0;)
    passes =
        lowering.graph().call("ranks_before", kBoolean, {lower[index], threshold[index], passes});

  Pipeline& pipeline = lowering.scan().pipeline;
  pipeline.last_conditions().push_back({passes});
  std::vector<NodeId>& words = pipeline.rows.value().words;
  order.first_word = words.size();
  words.insert(words.end(), lower.begin(), lower.end());
  words.insert(words.end(), upper.begin(), upper.end());
  if (words.size() > kMaxRowWords) throw Declined{"its rows have too many columns"};
  return order;
}

uint32_t lower_sorting(StepBuilder& step, const std::vector<SortKey>& keys) {
  std::vector<NodeId> ranks;
  for (SortKey key : keys) {
    try {
      if (ranks.size() >= kMaxSortWords) break;
      Expr* sort_key = is_text(pg::type_of(key.expression))
                           ? make_sort_key(key.expression, key.collation)
                           : nullptr;
      Expr*& ranked = sort_key != nullptr ? sort_key : key.expression;
      ranked = step.prepare(ranked);
      add_words(step.lowering(), key, sort_key, kLower, ranks);
    } catch (const Declined&) {
      if (ranks.empty()) throw;
      break;
    }
  }
  std::vector<NodeId>& words = step.pipeline().rows.value().words;
  ranks.resize(std::min(ranks.size(), kMaxSortWords));
  words.insert(words.end(), ranks.begin(), ranks.end());
  if (words.size() > kMaxRowWords) throw Declined{"its rows have too many columns"};
  return ranks.size();
}

}  // namespace offload
