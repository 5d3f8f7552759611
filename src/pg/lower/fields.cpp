#include "pg/lower/fields.h"

#include <algorithm>

namespace offload {
namespace {

struct FieldForm {
  std::string_view type;
  size_t words;
  std::string_view take_apart;  // is given the word's number
  std::string_view put_together;
};

constexpr std::array kForms{
    FieldForm{"long", 1, "wrapping_add", "long_of_field"},
    FieldForm{"decimal", 1, "wrapping_add", "long_of_field"},
    FieldForm{"bool", 1, "bool_field", "long_to_bool"},
    FieldForm{"double", 1, "double_field", "double_of_field"},
    FieldForm{"uuid", 2, "uuid_word", "uuid_of_fields"},
    FieldForm{"numeric", 3, "numeric_field", "numeric_of_fields"},
    FieldForm{"interval", 3, "interval_word", "interval_of_fields"},
};

const FieldForm* find_form(Type type) {
  const auto* found = std::ranges::find(kForms, type.name, &FieldForm::type);
  return found == kForms.end() ? nullptr : found;
}

}  // namespace

size_t field_words(Type form) { return find_form(form) == nullptr ? 0 : find_form(form)->words; }

std::vector<NodeId> to_field_words(Graph& graph, NodeId value) {
  const FieldForm& form = *find_form(graph.type(value));
  std::vector<NodeId> words(form.words);
  for (size_t index = 0; index < form.words; ++index)
    words[index] = graph.call(form.take_apart, kInteger, {value, graph.literal(index)});
  return words;
}

NodeId from_field_words(Graph& graph, Type form, const std::vector<NodeId>& words) {
  return form == kInteger ? words.front() : graph.call(find_form(form)->put_together, form, words);
}

void add_text_field(Graph& graph, RowSink& rows, NodeId text,
                    const std::function<NodeId(NodeId)>& encode) {
  rows.text_addresses.push_back(
      encode(graph.call("text_address", kInteger, {text}, kDoubts | kBrief)));
  rows.text_extents.push_back(encode(graph.call("text_extent", kInteger, {text}, kBrief)));
}

}  // namespace offload
