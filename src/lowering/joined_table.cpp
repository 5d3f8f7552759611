#include "lowering/joined_table.h"

#include <xxhash.h>

#include <algorithm>

#include "heap/raw_reader.h"
#include "lowering/fields.h"
#include "lowering/functions/numeric.h"
#include "lowering/limits.h"
#include "lowering/registry.h"

extern "C" {
#include <optimizer/clauses.h>
}

namespace offload {
namespace {

// The table is kept while only these change.
bool has_outer_parameters(Expr* expression) {
  return pg::any_node(expression, [](Node* node) {
    return IsA(node, Param) && pg::as<Param>(node)->paramkind != PARAM_EXTERN;
  });
}

bool maps_case(const Graph& graph, NodeId value) {
  return std::ranges::any_of(graph.reachable({value}),
                             [&](NodeId id) { return graph[id].function == "text_map_case"; });
}

NodeId with_key_word(Graph& graph, std::optional<NodeId> earlier, NodeId word) {
  return earlier ? graph.call("mix_join_keys", kInteger, {*earlier, word}) : word;
}

// What the inner side computes may have another form than a column of the same type would.
NodeId in_form(Graph& graph, NodeId value, Type form) {
  if (graph.type(value) == form) return value;
  if (form == kNumeric) return widen(graph, value);
  throw Declined{"the device holds a column of the inner side in another form"};
}

RawFormat raw_format(const Expr* column) {
  const RawFormat format = RawFormat::of(pg::type_of(column));
  if (format.length < -1) throw Declined{"the join returns a C string"};
  return format;
}

// Its ordinary form is a Datum, and may be resident already.
bool is_plain_integer(const Expr* column) {
  return has_sql_type(pg::type_of(column)) && sql_type(pg::type_of(column)).device_type == kInteger;
}

}  // namespace

void JoinedTable::lower_join(Lowering& lowering, const JoinClauses& clauses) {
  Graph& graph = lowering.graph();
  lowering.add_joined_table(*this);
  keys_.clear();
  std::optional<NodeId> word;
  for (const JoinKey& key : clauses.keys) {
    check_condition_size(&key.equality->xpr);
    if (has_outer_parameters(key.inner)) continue;
    Lowering inner(joined_table(number_));
    const Type type = inner.graph().type(inner.lower(key.inner));
    const std::optional<KeyForm> form =
        key_form_for(key.equality, graph.type(lowering.lower(key.outer)), type);
    if (!form) continue;
    word = with_key_word(graph, word, lower_key_word(lowering, key.outer, *form));
    keys_.push_back({key.inner, *form, type});
  }
  if (!word) throw Declined{"the device cannot look up rows by any of the join's equalities"};

  Join join{kind_, *word};
  const auto add = [&](std::vector<Condition>& conditions, Expr* condition) {
    check_condition_size(condition);
    conditions.push_back({lowering.lower_as(condition, kBoolean), true});
  };
  if (clauses.keys.size() > 1 || !is_exact(keys_.front().form)) {
    for (const JoinKey& key : clauses.keys) add(join.matching, &key.equality->xpr);
  }
  for (Expr* condition : clauses.matching) add(join.matching, condition);
  for (Expr* condition : clauses.conditions) add(join.conditions, condition);
  lowering.scan().pipeline.joins.push_back(std::move(join));
  check_scan_size(lowering.scan());
}

std::optional<NodeId> JoinedTable::lower_field(Graph& graph, Expr* expression) {
  if (const Field* known = find_field(expression, false)) return read(graph, *known);
  const bool is_column = IsA(expression, Var);
  // Where a row has no match, every field is null.
  const bool extends_with_nulls = kind_ == JoinKind::Left || kind_ == JoinKind::Anti;
  if (!is_column &&
      (IsA(expression, RelabelType) || has_outer_parameters(expression) ||
       (extends_with_nulls && pg::call(contain_nonstrict_functions, pg::as<Node>(expression))))) {
    return std::nullopt;
  }
  Lowering alone(joined_table(number_));
  try {
    const NodeId value = alone.lower(expression);
    const Type form = alone.graph().type(value);
    if (form == kText ? maps_case(alone.graph(), value) : field_words(form) == 0)
      return std::nullopt;
    return read(graph, add_field(expression, false, form));
  } catch (const Declined&) {
    if (is_column) throw;
    return std::nullopt;
  }
}

NodeId JoinedTable::lower_raw_field(Graph& graph, Expr* column) {
  if (is_plain_integer(column)) return lower_field(graph, column).value();
  const Field* known = find_field(column, true);
  return read(graph, known != nullptr
                         ? *known
                         : add_field(column, true, raw_format(column).by_value ? kInteger : kText));
}

const JoinedTable::Field* JoinedTable::find_field(const Expr* expression, bool is_raw) const {
  const auto found = std::ranges::find_if(fields_, [&](const Field& field) {
    return field.is_raw == is_raw && pg::call(equal, field.expression, expression);
  });
  return found == fields_.end() ? nullptr : &*found;
}

const JoinedTable::Field& JoinedTable::add_field(Expr* expression, bool is_raw, Type form) {
  uint32_t& words = form == kText ? texts_ : plain_words_;
  const uint32_t first = std::exchange(words, words + (form == kText ? 1 : field_words(form)));
  return fields_.emplace_back(
      Field{pg::as<Expr>(pg::call(copyObjectImpl, expression)), is_raw, form, first});
}

NodeId JoinedTable::read(Graph& graph, const Field& field) const {
  if (field.form == kText) return graph.field({number_, field.word}, kText);
  std::vector<NodeId> words(field_words(field.form));
  for (uint32_t index = 0; index < words.size(); ++index)
    words[index] = graph.field({number_, field.word + index}, kInteger);
  return from_field_words(graph, field.form, words);
}

void JoinedTable::lower_rows(Lowering& inner, const std::function<Expr*(Expr*)>& translate) const {
  Graph& graph = inner.graph();
  std::optional<NodeId> word;
  for (const Key& key : keys_) {
    Expr* value = translate(key.expression);
    in_form(graph, inner.lower(value), key.type);
    word = with_key_word(graph, word, lower_key_word(inner, value, key.form));
  }
  RowSink rows{false, {word.value()}};
  for (const Field& field : fields_) {
    Expr* expression = translate(field.expression);
    const NodeId value = field.is_raw ? lower_raw(inner, expression)
                                      : in_form(graph, inner.lower(expression), field.form);
    if (field.form == kText) {
      add_text_field(graph, rows, value, [&](NodeId part) { return graph.encode(part); });
    } else {
      for (const NodeId part : to_field_words(graph, value))
        rows.plain.push_back(graph.encode(part));
    }
  }
  Pipeline& pipeline = inner.scan().pipeline;
  pipeline.last_conditions().push_back({graph.negate(graph.is_null(*word)), true});
  pipeline.rows = std::move(rows);
  check_scan_size(inner.scan());
}

LoweredScan JoinedTable::lower_upload() const {
  Lowering lowering(joined_table(number_));
  lower_rows(lowering, std::identity());
  return std::move(lowering.scan());
}

uint64_t JoinedTable::layout_hash() const {
  uint64_t hash = keys_.size();
  const auto add = [&](Expr* expression, Type form, uint64_t detail) {
    // A worker's copy of the plan has been through text, and lacks the positions in the query.
    const std::string text =
        format_text("{} {} {} {}", form.name, form.scale, detail,
                    pg::call([&] { return nodeToString(stringToNode(nodeToString(expression))); }));
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  };
  for (const Key& key : keys_) add(key.expression, key.type, static_cast<uint64_t>(key.form));
  for (const Field& field : fields_) add(field.expression, field.form, field.is_raw ? 1 : 0);
  return hash;
}

NodeId lower_raw(Lowering& lowering, Expr* column) {
  if (is_plain_integer(column)) return lowering.lower_as(column, kInteger);
  if (JoinedTable* table = IsA(column, Var) ? lowering.joined_table_of(column) : nullptr)
    return table->lower_raw_field(lowering.graph(), column);
  const Var* own = lowering.own_column(column);
  if (own == nullptr) throw Declined{"the inner side returns a system column or a computed value"};
  const RawFormat format = raw_format(column);
  return lowering.column(format.source(own->varattno), format.by_value ? kInteger : kText);
}

}  // namespace offload
