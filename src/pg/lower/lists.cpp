#include "pg/lower/lists.h"

#include <algorithm>

#include "pg/compat/arrays.h"
#include "pg/lower/forms.h"
#include "pg/lower/hoisting.h"
#include "pg/lower/limits.h"
#include "pg/lower/list_search.h"
#include "pg/lower/registry.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// Up to this length, comparing with each element vectorises and beats a search.
constexpr size_t kShortList = 4;

// How many elements the array has, if the plan shows them.
std::optional<size_t> visible_length(Expr* array) {
  if (const auto constant = constant_value(array)) return pg::array_length(*constant);
  if (!IsA(array, ArrayExpr) || pg::as<ArrayExpr>(array)->multidims) return std::nullopt;
  return list_length(pg::as<ArrayExpr>(array)->elements);
}

std::vector<Expr*> visible_elements(Expr* array) {
  if (IsA(array, ArrayExpr)) return pg::elements<Expr>(pg::as<ArrayExpr>(array)->elements);
  const auto* constant = pg::as<Const>(array);
  const Oid type = pg::call(get_base_element_type, constant->consttype);
  int16 length = 0;
  bool by_value = false;
  pg::call(get_typlenbyval, type, &length, &by_value);
  std::vector<Expr*> elements;
  for (const NullableDatum& element : pg::array_elements(constant->constvalue)) {
    elements.push_back(pg::as<Expr>(pg::call(makeConst, type, -1, constant->constcollid, length,
                                             element.value, element.isnull, by_value)));
  }
  return elements;
}

// Returns a node that is `result`, except where `first` is unsure.
NodeId after(Graph& graph, NodeId first, NodeId result) {
  return graph.choose(first, result, result);
}

// PostgreSQL evaluates the value and all of the array before it compares anything.
NodeId compare_with_each(Lowering& lowering, const ScalarArrayOpExpr& list, Expr* value,
                         std::vector<Expr*> elements) {
  Graph& graph = lowering.graph();
  const bool has_null = std::erase_if(elements, is_null_constant) > 0;
  NodeId result = has_null ? graph.null(kBoolean) : graph.boolean(!list.useOr);
  if (elements.empty()) return after(graph, lower_is_null(lowering, value), result);
  for (Expr* element : elements) {
    const NodeId test = lowering.lower_call(list.opfuncid, {value, element}, list.inputcollid);
    if (graph[result].op == Op::Literal) {
      result = test;
      continue;
    }
    result = list.useOr ? graph.either(result, test) : graph.both(result, test);
    if (can_fail(element)) result = after(graph, test, result);
  }
  return result;
}

// Returns the operand if it is `value operator constant` or the same with a parameter, or else
// null.
const OpExpr* as_listable(Expr* operand) {
  if (!IsA(operand, OpExpr)) return nullptr;
  const auto* test = pg::as<OpExpr>(operand);
  if (list_length(test->args) != 2) return nullptr;
  return can_fail(pg::as<Expr>(lsecond(test->args))) ? nullptr : test;
}

bool continues_run(const OpExpr* first, Expr* operand) {
  const OpExpr* next = as_listable(operand);
  return next != nullptr && next->opno == first->opno && next->inputcollid == first->inputcollid &&
         pg::call([&] {
           return exprType(pg::as<Node>(lsecond(next->args))) ==
                      exprType(pg::as<Node>(lsecond(first->args))) &&
                  equal(linitial(next->args), linitial(first->args));
         });
}

// Returns null if the run's operator or type does not suit a list.
Expr* as_list(std::span<Expr* const> run, bool is_or) {
  const auto* first = pg::as<OpExpr>(run.front());
  const Oid type = pg::type_of(pg::as<Expr>(lsecond(first->args)));
  const Oid array_type = pg::call(get_array_type, type);
  if (array_type == InvalidOid ||
      pg::call(get_oprrest, first->opno) != (is_or ? F_EQSEL : F_NEQSEL))
    return nullptr;
  auto* array = pg::make_node<ArrayExpr>(T_ArrayExpr);
  array->array_typeid = array_type;
  array->element_typeid = type;
  for (Expr* test : run)
    array->elements = pg::call(lappend, array->elements, lsecond(pg::as<OpExpr>(test)->args));
  auto* list = pg::make_node<ScalarArrayOpExpr>(T_ScalarArrayOpExpr);
  list->opno = first->opno;
  list->useOr = is_or;
  list->inputcollid = first->inputcollid;
  list->args = pg::to_list<void>({linitial(first->args), array});
  return pg::as<Expr>(list);
}

}  // namespace

NodeId lower_list(Lowering& lowering, ScalarArrayOpExpr* list) {
  pg::call(set_sa_opfuncid, list);
  auto* value = pg::as<Expr>(linitial(list->args));
  Expr* array = without_relabelling(pg::as<Expr>(lsecond(list->args)));
  if (is_null_constant(array)) return compare_with_each(lowering, *list, value, {array});
  const std::optional<size_t> length = visible_length(array);
  const bool is_given = is_argument(array);
  if (is_given && (!length || *length > kShortList)) {
    if (const auto found = search_list(lowering, *list, value, array)) return *found;
  }
  if (length) {
    check_compared_elements(*length);
    return compare_with_each(lowering, *list, value, visible_elements(array));
  }
  if (is_given) {
    throw Declined{"its array cannot be searched with this operator, and is of unknown length",
                   "Write out the elements, as in ARRAY[$1, $2]."};
  }
  throw Declined{
      "its array is not a constant, a parameter or a flat ARRAY[...]",
      "If the array does not depend on the row, wrap it in a subquery, which runs once."};
}

std::vector<Expr*> operands_with_lists(const BoolExpr* junction) {
  const std::vector<Expr*> operands = pg::elements<Expr>(junction->args);
  std::vector<Expr*> gathered;
  for (auto begin = operands.begin(); begin != operands.end();) {
    auto end = begin + 1;
    if (const OpExpr* first = as_listable(*begin))
      end = std::find_if_not(end, operands.end(),
                             [&](Expr* next) { return continues_run(first, next); });
    const std::span<Expr* const> run(begin, end);
    if (Expr* list =
            run.size() > kShortList ? as_list(run, junction->boolop == OR_EXPR) : nullptr) {
      gathered.push_back(list);
    } else {
      gathered.insert(gathered.end(), begin, end);
    }
    begin = end;
  }
  return gathered;
}

}  // namespace offload
