#include "codegen/row_code.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "codegen/function_table.h"
#include "codegen/shared_calls.h"
#include "codegen/work.h"

namespace offload {
namespace {

constexpr std::array kOperators{"==", "!=", "<", "<=", ">", ">="};

bool is_compound(const std::string& code) { return code.find(' ') != std::string::npos; }

std::string bracket(const std::string& code) { return is_compound(code) ? "(" + code + ")" : code; }

std::string join(const std::vector<std::string>& terms, const std::string& neutral,
                 const std::string& decisive, std::string_view separator) {
  std::vector<std::string> kept;
  for (const std::string& term : terms) {
    if (term == decisive) return decisive;
    if (term != neutral && std::count(kept.begin(), kept.end(), term) == 0) kept.push_back(term);
  }
  if (kept.size() < 2) return kept.empty() ? neutral : kept.front();
  std::transform(kept.begin(), kept.end(), kept.begin(), bracket);
  return joined(kept, separator);
}

std::string any(const std::vector<std::string>& terms) {
  return join(terms, "false", "true", " | ");
}

std::string all(const std::vector<std::string>& terms) {
  return join(terms, "true", "false", " & ");
}

std::string opposite(const std::string& code) {
  if (code == "true" || code == "false") return code == "true" ? "false" : "true";
  return "!" + bracket(code);
}

std::string pick(const std::string& condition, const std::string& then,
                 const std::string& otherwise) {
  return then == otherwise ? then : format_text("{} ? {} : {}", condition, then, otherwise);
}

std::string zero(Type type) { return format_text("({}){{0}}", type.name); }

}  // namespace

void RowCode::bind(NodeId id, const std::string& cell) {
  bound_.push_back(id);
  operands_[id] = {cell + ".value", cell + ".null", cell + ".unsure"};
}

const Operand& RowCode::evaluate(NodeId id) {
  for (const NodeId needed : graph_.reachable({id}, bound_)) {
    if (!operands_.contains(needed)) operands_[needed] = print(needed);
  }
  return operands_.at(id);
}

Operand RowCode::print(NodeId id) {
  const Operation& node = graph_[id];
  switch (node.op) {
    case Op::Literal:
      if (node.type == kBoolean) return {node.number != 0 ? "true" : "false"};
      return {node.number == INT64_MIN ? "LONG_MIN" : format_text("{}L", node.number)};
    case Op::Null: return {zero(node.type), "true"};
    case Op::Argument: return print_argument(id);
    case Op::Call: return print_call(id);
    case Op::Compare:
      return {define_value(id, format_text("{} {} {}", input(id, 0).value,
                                           kOperators.at(node.number), input(id, 1).value)),
              define_flag("null", id, any_input(id, &Operand::null)),
              define_flag("unsure", id, any_input(id, &Operand::unsure))};
    case Op::And:
    case Op::Or: return print_junction(id);
    case Op::Not:
      return {define_value(id, opposite(input(id, 0).value)), input(id, 0).null,
              input(id, 0).unsure};
    case Op::IsNull: return {input(id, 0).null, "false", input(id, 0).unsure};
    case Op::Choose: return print_choice(id);
    case Op::Field:
    case Op::Word:
    case Op::WordAddress:
    case Op::RowId:
    case Op::Column: break;
  }
  throw std::logic_error("column is not bound");
}

Operand RowCode::print_argument(NodeId id) {
  const Operation& node = graph_[id];
  const std::string slot = format_text("arguments[{}]", node.number);
  const std::string value =
      define_value(id, format_text("{}(&{})", function_of(graph_, id).name, slot));
  if (static_cast<size_t>(node.number) < settled_.size() && settled_[node.number]) return {value};
  return {value, define_flag("null", id, slot + ".null != 0"),
          define_flag("unsure", id, slot + ".unsure != 0")};
}

// Takes the bytes that a call loops over from a copy of the budget, which stays in a register if
// its own address goes to no function. Returns the test for an empty copy, or "false" for no loop.
std::string RowCode::print_charge(NodeId id, const std::string& skip) {
  std::vector<std::string> sizes;
  for (const NodeId text : looped_inputs(graph_, id))
    sizes.push_back(operands_.at(text).value + ".size");
  if (sizes.empty()) return "false";
  const std::string bytes = joined(sizes, " + ");
  out_.line("int left{} = *budget;", id);
  out_.line("spend(&left{}, {});", id, skip == "false" ? bytes : pick(bracket(skip), "0", bytes));
  return format_text("left{} < 0", id);
}

Operand RowCode::print_call(NodeId id) {
  const Operation& node = graph_[id];
  const KernelFunction& function = function_of(graph_, id);
  const std::string null = define_flag("null", id, any_input(id, &Operand::null));
  const std::string inherited = any_input(id, &Operand::unsure);

  std::vector<std::string> values;
  bool guarded = has(node.traits, kCostly);
  for (const NodeId from : node.inputs) {
    values.push_back(operands_.at(from).value);
    guarded = guarded || graph_.type(from).indirect;
  }
  std::string doubt = "false";
  if (function.doubts) {
    doubt = format_text("doubt{}", id);
    out_.line("bool {} = false;", doubt);
    values.push_back("&" + doubt);
  }
  const std::string is_spent = print_charge(id, any({null, inherited}));
  if (function.repeats) values.push_back(format_text("&left{}", id));
  std::string code = format_text("{}({})", callee(graph_, id), joined(values, ", "));
  if (const std::string skip = any({null, inherited, is_spent}); guarded && skip != "false") {
    code = pick(bracket(skip), zero(node.type), code);
  }
  const std::string value = define_value(id, code);
  if (is_spent != "false") out_.line("*budget = left{};", id);
  return {
      value, null,
      define_flag("unsure", id, any({inherited, all({any({doubt, is_spent}), opposite(null)})}))};
}

// One side settles an AND by being false, and an OR by being true.
Operand RowCode::print_junction(NodeId id) {
  const bool is_and = graph_[id].op == Op::And;
  const auto settles = [&](const Operand& side) {
    return all({is_and ? opposite(side.value) : side.value, opposite(side.null)});
  };
  const Operand& left = input(id, 0);
  const Operand& right = input(id, 1);
  const std::string early = define_flag("early", id, settles(left));
  const std::string settled = define_flag("settled", id, any({early, settles(right)}));
  return {is_and ? define_value(id, opposite(settled)) : settled,
          define_flag("null", id, all({opposite(settled), any({left.null, right.null})})),
          define_flag("unsure", id, any({left.unsure, all({opposite(early), right.unsure})}))};
}

Operand RowCode::print_choice(NodeId id) {
  const Operand& condition = input(id, 0);
  const Operand& then = input(id, 1);
  const Operand& otherwise = input(id, 2);
  const std::string taken =
      define_flag("taken", id, all({condition.value, opposite(condition.null)}));
  return {define_value(id, pick(taken, then.value, otherwise.value)),
          define_flag("null", id, pick(taken, then.null, otherwise.null)),
          define_flag("unsure", id,
                      any({condition.unsure, pick(taken, then.unsure, otherwise.unsure)}))};
}

const Operand& RowCode::input(NodeId id, size_t position) const {
  return operands_.at(graph_[id].inputs.at(position));
}

std::string RowCode::any_input(NodeId id, std::string Operand::*flag) const {
  std::vector<std::string> flags;
  for (const NodeId from : graph_[id].inputs) flags.push_back(operands_.at(from).*flag);
  return any(flags);
}

std::string RowCode::define_value(NodeId id, const std::string& code) {
  out_.line("const {} v{} = {};", graph_.type(id).name, id, code);
  return format_text("v{}", id);
}

std::string RowCode::define_flag(const char* prefix, NodeId id, const std::string& code) {
  if (!is_compound(code)) return code;
  out_.line("const FLAG {}{} = {};", prefix, id, code);
  return format_text("{}{}", prefix, id);
}

}  // namespace offload
