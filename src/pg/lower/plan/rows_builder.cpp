#include <algorithm>

#include "pg/lower/functions/numeric.h"
#include "pg/lower/plan/builders.h"
#include "pg/lower/registry.h"

namespace offload {

RowsBuilder::RowsBuilder(LoweringContext& context, RelationId id, std::vector<StepBuilder*> fillers,
                         const Operator* all)
    : context_(context), id_(id), fillers_(std::move(fillers)), all_(all) {
  for (StepBuilder* filler : fillers_) filler->pipeline().rows.emplace();
}

std::vector<StepValue> RowsBuilder::values(Expr* expression, bool is_pushed) {
  std::vector<StepValue> found;
  std::optional<Type> form;
  for (size_t index = 0; index < fillers_.size(); ++index) {
    Expr* own = all_ != nullptr ? in_terms_of_input(*all_, index, expression) : expression;
    found.push_back(fillers_[index]->value_of(own, is_pushed));
    const Graph& graph = fillers_[index]->lowering().graph();
    if (is_null_constant(own)) continue;
    // Only a numeric has several forms that can be stored.
    const Type own_form = graph.type(found.back().node);
    form = !form || *form == own_form ? own_form : kNumeric;
  }
  for (size_t index = 0; form && index < fillers_.size(); ++index) {
    Graph& graph = fillers_[index]->lowering().graph();
    NodeId& node = found[index].node;
    if (is_null_constant(found[index].expression)) node = graph.null(*form);
    if (graph.type(node) != *form) node = widen(graph, node);
  }
  return found;
}

const Field& RowsBuilder::field(Expr* expression, bool is_pushed) {
  for (const Field* known : fields_) {
    if (pg::is_equal(known->expression, expression)) return *known;
  }
  if (source_ != nullptr) return *fields_.emplace_back(&add_copied_field(expression));
  return *fields_.emplace_back(&store(expression, values(expression, is_pushed), true));
}

const Field& RowsBuilder::add_copied_field(Expr* expression) {
  const Field& original = source_->field(expression, true);
  Graph& graph = fillers_.front()->lowering().graph();
  if (original.form == kText)
    return add_own_field(expression, fillers_.front()->stored_value_of(expression));
  Field& copy = context_.plan.fields.emplace_back(original);
  for (uint32_t& word : copy.words) word = add_own_word(graph.word({WordKind::Key, word}));
  std::vector<RelationPlan>& relations = context_.plan.program.relations;
  relations[id_].layout.row_ids[copy.words.front()] =
      relations[source_->id()].layout.row_ids[original.words.front()];
  return copy;
}

const Field& RowsBuilder::add_own_field(Expr* like, NodeId value) {
  const Field& field = store(like, {{like, value}}, false);
  for (const uint32_t word : field.words) own_words_.set(word);
  return field;
}

uint32_t RowsBuilder::add_own_word(NodeId word) {
  const uint32_t position = add_word({word}, false);
  own_words_.set(position);
  return position;
}

const Field& RowsBuilder::store(Expr* expression, const std::vector<StepValue>& found,
                                bool may_share) {
  std::vector<std::vector<NodeId>> cells;  // each word's cell in each filler
  for (size_t index = 0; index < fillers_.size(); ++index) {
    Graph& graph = fillers_[index]->lowering().graph();
    check_storable(graph, found[index].node);
    const std::vector<NodeId> own = to_cells(graph, found[index].node);
    cells.resize(own.size());
    for (size_t word = 0; word < own.size(); ++word) cells[word].push_back(own[word]);
  }

  const Oid type = pg::type_of(expression);
  Field field{expression, fillers_.front()->lowering().graph().type(found.front().node),
              is_computable(type) ? sql_type(type).oid : InvalidOid, RawFormat::of(type)};
  const bool is_text = field.form == kText;
  // Two fields never share a word, since the host may escape their values apart.
  const auto is_taken = [&](uint32_t word) {
    return std::ranges::any_of(
        fields_, [&](const Field* other) { return std::ranges::count(other->words, word) != 0; });
  };
  for (const std::vector<NodeId>& word : cells) {
    const uint32_t shared = add_word(word, may_share && !is_text && cells.size() == 1);
    field.words.push_back(is_taken(shared) ? add_word(word, false) : shared);
  }
  RowLayout& layout = context_.plan.program.relations[id_].layout;
  if (is_text && field.words.front() >= kMaxTextWords)
    throw Declined{"a row would have too many columns before a text"};
  layout.texts[field.words.front()] = is_text;
  if (IsA(expression, Var) && pg::as<Var>(expression)->varattno == ScanOperator::kRowId)
    layout.row_ids.set(field.words.front());

  const Field* added = &context_.plan.fields.emplace_back(std::move(field));
  for (size_t index = 0; index < fillers_.size(); ++index) {
    fillers_[index]->lowered().fields.emplace_back(found[index].expression, added);
    if (!is_text) continue;
    Graph& graph = fillers_[index]->lowering().graph();
    RowSink& sink = fillers_[index]->pipeline().rows.value();
    sink.texts = layout.texts;
    sink.text_extents.push_back(
        to_cell(graph, graph.call("text_extent", kInteger, {found[index].node}, kBrief)));
  }
  return *added;
}

uint32_t RowsBuilder::add_key(const std::vector<std::vector<KeyPart>>& parts) {
  std::vector<NodeId> cells;
  for (size_t index = 0; index < fillers_.size(); ++index) {
    Graph& graph = fillers_[index]->lowering().graph();
    cells.push_back(to_cell(graph, key_word(graph, parts[index])));
  }
  const uint32_t word = add_word(cells, true);
  for (size_t index = 0; index < fillers_.size(); ++index)
    fillers_[index]->lowered().keys.push_back({word, parts[index]});
  return word;
}

// A key shares its word with the field that has its value.
uint32_t RowsBuilder::add_word(const std::vector<NodeId>& cells, bool may_share) {
  const size_t count = fillers_.front()->pipeline().rows.value().words.size();
  for (uint32_t word = 0; may_share && word < count; ++word) {
    bool is_same = !own_words_[word];
    for (size_t index = 0; index < fillers_.size(); ++index)
      is_same = is_same && fillers_[index]->pipeline().rows.value().words[word] == cells[index];
    if (is_same) return word;
  }
  if (count == kMaxRowWords)
    throw Declined{
        format_text("a row would take more than {} bytes", kMaxRowWords * sizeof(int64_t))};
  for (size_t index = 0; index < fillers_.size(); ++index)
    fillers_[index]->pipeline().rows.value().words.push_back(cells[index]);
  return count;
}

void RowsBuilder::finish() {
  // A row that is only counted still takes a word.
  if (fillers_.front()->pipeline().rows.value().words.empty())
    add_key(std::vector<std::vector<KeyPart>>(fillers_.size()));
  context_.plan.program.relations[id_].layout.shape.words =
      fillers_.front()->pipeline().rows.value().words.size();
}

}  // namespace offload
