#include "codegen/assembler.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <numeric>

#include "codegen/function_table.h"
#include "codegen/work.h"

namespace offload {
namespace {

// The outcomes for which each Comparison holds, as compare_lanes takes them.
constexpr std::array<int64_t, 6> kOutcomes{0b010, 0b101, 0b001, 0b011, 0b100, 0b110};

struct OutOfRegisters {};

class Registers {
 public:
  uint8_t take(uint32_t words) {
    for (size_t first = 0; first + words <= taken_.size(); ++first) {
      if ((taken_ & run(first, words)).any()) continue;
      taken_ |= run(first, words);
      return first;
    }
    throw OutOfRegisters{};
  }
  void free(uint8_t first, uint32_t words) { taken_ &= ~run(first, words); }

 private:
  using Set = std::bitset<REGISTER_WORDS>;
  static Set run(size_t first, uint32_t words) { return Set((1U << words) - 1) << first; }

  Set taken_;
};

struct Output {
  std::vector<kernel::instruction> code;
  Registers registers;
};

// Computes each node under some roots once, and frees its registers after its last use.
class Scope {
 public:
  // Without `keeps_leaves`, a node that has no inputs is read again for each use.
  Scope(const Pipeline& pipeline, std::span<const Memo> memos, const std::vector<NodeId>& roots,
        bool keeps_leaves, Output& out)
      : pipeline_(pipeline),
        graph_(pipeline.graph),
        memos_(memos),
        keeps_leaves_(keeps_leaves),
        out_(out) {
    std::vector<NodeId> leaves;
    std::ranges::transform(memos, std::back_inserter(leaves), &Memo::node);
    for (const NodeId root : roots) ++values_[root].uses;
    for (const NodeId id : graph_.reachable(roots, leaves)) {
      if (memo_of(memos_, id) != nullptr) continue;
      for (const NodeId input : graph_[id].inputs) {
        ++values_[input].uses;
        values_[id].height = std::max(values_[id].height, values_[input].height + 1);
      }
    }
  }

  void use(NodeId id, kernel::instruction instruction) {
    instruction.operands[0] = evaluate(id);
    out_.code.push_back(instruction);
    release(id, instruction.operands[0]);
  }

 private:
  struct Value {
    std::optional<uint8_t> first_register;
    bool is_given = false;
    uint32_t uses = 0;
    uint32_t height = 0;
  };

  [[nodiscard]] uint32_t words_of(NodeId id) const { return value_type(graph_.type(id)).words; }
  [[nodiscard]] bool is_kept(NodeId id) const {
    return keeps_leaves_ || !graph_[id].inputs.empty() || values_.at(id).is_given;
  }

  void release(NodeId id, uint8_t first_register) {
    if (--values_[id].uses == 0 || !is_kept(id)) out_.registers.free(first_register, words_of(id));
  }

  uint8_t evaluate(NodeId id) {
    if (const std::optional<uint8_t> known = values_[id].first_register) return *known;
    const Memo* memo = memo_of(memos_, id);
    const uint8_t first_register = memo != nullptr ? recall(*memo) : compute(id);
    if (is_kept(id)) values_[id].first_register = first_register;
    return first_register;
  }

  // The deepest input goes first, so that a long chain holds few registers.
  uint8_t compute(NodeId id) {
    const std::vector<NodeId>& inputs = graph_[id].inputs;
    kernel::instruction instruction = instruction_for(id);
    std::vector<size_t> order(instruction.operand_count = inputs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t index) { return values_[inputs[index]].height; });
    for (const size_t index : order) instruction.operands[index] = evaluate(inputs[index]);
    instruction.result = out_.registers.take(words_of(id));
    out_.code.push_back(instruction);
    for (const size_t index : order) release(inputs[index], instruction.operands[index]);
    return instruction.result;
  }

  uint8_t recall(const Memo& memo) {
    kernel::instruction instruction{graph_[memo.column].number, kernel::OP_RECALL};
    instruction.result = out_.registers.take(1);
    instruction.operands[0] = out_.registers.take(words_of(memo.column));
    instruction.operands[1] = &memo - memos_.data();
    const size_t position = out_.code.size();
    out_.code.push_back(instruction);

    Scope inner(pipeline_, {}, {memo.node}, keeps_leaves_, out_);
    inner.values_[memo.column].first_register = instruction.operands[0];
    inner.values_[memo.column].is_given = true;
    instruction.op = kernel::OP_REMEMBER;
    inner.use(memo.node, instruction);
    out_.code[position].extra = out_.code.size() - position - 1;
    return instruction.result;
  }

  [[nodiscard]] kernel::instruction instruction_for(NodeId id) const {
    using namespace kernel;
    const Operation& node = graph_[id];
    const bool is_text = node.type == kText;
    const auto of = [](opcode op, int64_t number = 0, uint32_t extra = 0) {
      return instruction{number, static_cast<ushort>(op), static_cast<ushort>(extra)};
    };
    switch (node.op) {
      case Op::Column: return of(is_text ? OP_TEXT_COLUMN : OP_INTEGER_COLUMN, node.number);
      case Op::Field:
        return of(is_text ? OP_TEXT_FIELD : OP_INTEGER_FIELD, node.place().word, node.place().join);
      case Op::Word:
      case Op::WordAddress:
        return of(node.op == Op::Word ? OP_WORD : OP_WORD_ADDRESS,
                  pipeline_.source.position_of(node.group_word()), kSource);
      case Op::RowId: return of(OP_ROW_ID);
      case Op::Literal: return of(OP_LITERAL, node.number);
      case Op::Null: return of(OP_NULL, 0, words_of(id));
      case Op::Choose: return of(OP_CHOOSE, 0, words_of(id));
      case Op::Compare: return of(OP_COMPARE, kOutcomes.at(node.number));
      case Op::And: return of(OP_AND);
      case Op::Or: return of(OP_OR);
      case Op::Not: return of(OP_NOT);
      case Op::IsNull: return of(OP_IS_NULL);
      case Op::Argument:
      case Op::Call: break;
    }
    const std::vector<NodeId> looped = looped_inputs(graph_, id);
    uint32_t charged = 0;
    for (size_t index = 0; index < node.inputs.size(); ++index)
      charged |= std::ranges::count(looped, node.inputs[index]) != 0 ? 1U << index : 0;
    instruction call = of(OP_FIRST_FUNCTION, node.number, charged);
    call.op += &function_of(graph_, id) - function_table().data();
    return call;
  }

  const Pipeline& pipeline_;
  const Graph& graph_;
  std::span<const Memo> memos_;
  bool keeps_leaves_;
  Output& out_;
  std::map<NodeId, Value> values_;
};

}  // namespace

// If the values that the roots share do not fit, ever fewer roots share theirs.
std::optional<std::vector<kernel::instruction>> assemble(const Pipeline& pipeline,
                                                         std::span<const Memo> memos,
                                                         std::span<const Root> roots) {
  for (const bool keeps_leaves : {true, false}) {
    try {
      std::vector<NodeId> nodes;
      std::ranges::transform(roots, std::back_inserter(nodes), &Root::node);
      Output out;
      Scope scope(pipeline, memos, nodes, keeps_leaves, out);
      for (const auto& [node, use, number] : roots)
        scope.use(node, {number, static_cast<uint16_t>(use)});
      out.code.push_back({.op = kernel::OP_END});
      return std::move(out.code);
    } catch (const OutOfRegisters&) {
      if (roots.size() > 1) break;
    }
  }
  if (roots.size() <= 1) return std::nullopt;
  auto code = assemble(pipeline, memos, roots.first(roots.size() / 2));
  const auto rest = assemble(pipeline, memos, roots.subspan(roots.size() / 2));
  if (!code || !rest) return std::nullopt;
  code->pop_back();
  code->insert(code->end(), rest->begin(), rest->end());
  return code;
}

}  // namespace offload
