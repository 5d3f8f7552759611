#include "pg/lower/list_search.h"

#include <array>

#include "pg/compat/arrays.h"
#include "pg/compat/versions.h"
#include "pg/lower/ranges.h"
#include "pg/lower/sets.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// How to run test(value, preparation(element)) for many elements at once: as search(value, set).
struct SetKind {
  std::string_view test;
  std::string_view preparation;
  std::string_view search;
  // Writes the set for a test that must hold for some element.
  SetWriter write_union;
  // Writes the set for a test that must hold for every element.
  SetWriter write_intersection = nullptr;
};

constexpr std::array kSetKinds{
    SetKind{kWithinFunction, "", "in_range_set", write_range_union, write_range_intersection},
    SetKind{"uuid_equal", "", "in_uuid_set", write_uuid_set},
    SetKind{"numeric_compare", "", "in_numeric_set", write_numeric_set},
    SetKind{"text_equal", "", "in_text_set", write_text_set},
    SetKind{"text_equal", "text_trim_end", "in_text_set", write_unpadded_text_set},
};

// A comparison with one element, taken apart.
struct ElementTest {
  const SetKind* kind;
  bool is_negated;
  NodeId value;
  Traits traits;  // the element's traits
};

Expr* unknown_element(Expr* array, Oid collation) {
  auto* element = pg::make_node<Param>(T_Param);
  element->paramkind = PARAM_EXTERN;
  element->paramtype = pg::call(get_base_element_type, pg::type_of(array));
  element->paramtypmod = -1;
  element->paramcollid = collation;
  return pg::as<Expr>(element);
}

// The element has no value at run time, so the slots that were made for it become null.
std::vector<ArgumentEncoder> take_encoders(LoweredScan& scan, const Expr* element) {
  std::vector<ArgumentEncoder> encoders;
  for (ArgumentSource& source : scan.arguments) {
    if (source.expression != element) continue;
    encoders.push_back(std::move(source.encode));
    source = {nullptr, [](Datum, ArgumentWriter& out) { out.set_null(); }};
  }
  return encoders;
}

// Returns whether the node is `order = 0` or `order <> 0`, where a function gives the order.
bool tests_order_for_tie(const Graph& graph, const Operation& node) {
  if (node.op != Op::Compare || graph[node.inputs[1]].op != Op::Literal) return false;
  const auto comparison = static_cast<Comparison>(node.number);
  return graph[node.inputs[1]].number == 0 &&
         (comparison == Comparison::Equal || comparison == Comparison::NotEqual);
}

std::optional<ElementTest> take_apart(const Graph& graph, NodeId comparison) {
  const Operation& top = graph[comparison];
  const bool is_tie = tests_order_for_tie(graph, top);
  const bool is_negated =
      is_tie ? static_cast<Comparison>(top.number) == Comparison::NotEqual : top.op == Op::Not;
  const Operation& test = is_tie || is_negated ? graph[top.inputs[0]] : top;
  for (const SetKind& kind : kSetKinds) {
    if (test.function != kind.test) continue;
    const Operation& prepared = graph[test.inputs[1]];
    if (prepared.function != kind.preparation) continue;
    const Operation& element = kind.preparation.empty() ? prepared : graph[prepared.inputs[0]];
    if (element.op == Op::Argument)
      return ElementTest{&kind, is_negated, test.inputs[0], element.traits};
  }
  return std::nullopt;
}

ArgumentEncoder set_encoder(ArgumentEncoder encode_element, SetWriter write) {
  return [encode = std::move(encode_element), write](Datum array, ArgumentWriter& out) {
    std::vector<NullableDatum> elements = pg::array_elements(array);
    std::erase_if(elements, [](const NullableDatum& element) { return element.isnull; });
    EncodedElements encoded{ArgumentBlock(elements.size()), elements.size()};
    for (size_t index = 0; index < elements.size(); ++index) {
      pg::check_for_interrupts();
      ArgumentWriter slot(encoded.block, index);
      encode(elements[index].value, slot);
      if (encoded.block.slot(index).unsure != 0) return out.set_unsure();
    }
    write(encoded, out);
  };
}

// `found` is the outcome over the elements that are not null.
NodeId with_null_rules(Lowering& lowering, NodeId found, Expr* array, bool is_any) {
  Graph& graph = lowering.graph();
  const NodeId undecided =
      lowering.argument(array, kBoolean, [is_any](Datum value, ArgumentWriter& out) {
        if (pg::array_has_nulls(value)) return out.set_null();
        out.set_words(is_any ? 0 : 1);
      });
  const NodeId is_empty = lowering.argument(array, kBoolean, [](Datum value, ArgumentWriter& out) {
    out.set_words(pg::array_length(value) == 0 ? 1 : 0);
  });
  const NodeId result = is_any ? graph.either(found, undecided) : graph.both(found, undecided);
  // Even a null value is not in an empty array.
  return graph.choose(graph.both(graph.is_null(found), is_empty), undecided, result);
}

}  // namespace

std::optional<NodeId> search_list(Lowering& lowering, const ScalarArrayOpExpr& list, Expr* value,
                                  Expr* array) {
  if (!pg::call(pg::is_btree_operator, list.opno)) return std::nullopt;
  Graph& graph = lowering.graph();
  Expr* element = unknown_element(array, list.inputcollid);
  const NodeId comparison = lowering.lower_call(list.opfuncid, {value, element}, list.inputcollid);
  const std::vector<ArgumentEncoder> encoders = take_encoders(lowering.scan(), element);
  const std::optional<ElementTest> test = take_apart(graph, comparison);
  if (!test || encoders.size() != 1) return std::nullopt;

  // `x <> ALL (...)` is `NOT (x = ANY (...))`, and `x <> ANY (...)` is `NOT (x = ALL (...))`.
  const SetWriter write =
      list.useOr != test->is_negated ? test->kind->write_union : test->kind->write_intersection;
  if (write == nullptr) return std::nullopt;
  const NodeId set =
      lowering.argument(array, kTable, set_encoder(encoders[0], write), test->traits);
  const Traits traits = graph.type(test->value) == kText ? kCostly | kRepeats : kCostly;
  const NodeId found = graph.call(test->kind->search, kBoolean, {test->value, set}, traits);
  return with_null_rules(lowering, test->is_negated ? graph.negate(found) : found, array,
                         list.useOr);
}

}  // namespace offload
