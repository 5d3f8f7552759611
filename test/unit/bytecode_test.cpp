#include "codegen/bytecode.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "codegen/assembler.h"
#include "codegen/function_table.h"

namespace offload {
namespace {

const KernelFunction* find_function(const std::string& name) {
  const auto found = std::ranges::find(function_table(), name, &KernelFunction::name);
  return found == function_table().end() ? nullptr : &*found;
}

TEST(FunctionTable, IsReadFromTheLibrarysSignatures) {
  const KernelFunction* add = find_function("int8_add");
  ASSERT_NE(add, nullptr);
  EXPECT_EQ(add->parameters.size(), 2);
  EXPECT_TRUE(add->doubts && add->is_plain && !add->repeats);

  const KernelFunction* like = find_function("text_like");
  ASSERT_NE(like, nullptr);
  EXPECT_EQ(like->result->name, "bool");
  EXPECT_TRUE(like->doubts && like->repeats && !like->is_plain);

  EXPECT_EQ(find_function("u128_add"), nullptr);
  EXPECT_EQ(find_function("load_long"), nullptr);
}

TEST(FunctionTable, EveryFunctionFitsAnInstruction) {
  for (const KernelFunction& function : function_table())
    EXPECT_LE(function.parameters.size(), MAX_OPERANDS) << function.name;
}

TEST(FunctionTable, RefusesACallThatDoesNotFit) {
  Graph graph;
  const NodeId number = graph.column(0, kInteger);
  const auto call = [&](const char* name, Type result, std::vector<NodeId> inputs, Traits traits) {
    return function_of(graph, graph.call(name, result, std::move(inputs), traits)).name;
  };
  EXPECT_EQ(call("int8_add", kInteger, {number, number}, kRaises), "int8_add");
  EXPECT_THROW(call("int8_add", kInteger, {number}, kRaises), std::logic_error);
  EXPECT_THROW(call("int8_add", kFloat, {number, number}, kRaises), std::logic_error);
  EXPECT_THROW(call("int8_add", kInteger, {number, number}, kTotal), std::logic_error);
  EXPECT_THROW(call("no_such_function", kInteger, {number}, kTotal), std::logic_error);
}

class Assembler : public testing::Test {
 protected:
  NodeId add(NodeId left, NodeId right) {
    return graph_.call("wrapping_add", kInteger, {left, right});
  }
  NodeId term(int number) { return add(graph_.column(0, kInteger), graph_.literal(number)); }

  // Returns -1 if the registers are too few.
  int count_instructions(const std::vector<NodeId>& nodes, kernel::opcode counted) {
    std::vector<Root> roots;
    roots.reserve(nodes.size());
    for (const NodeId node : nodes) roots.push_back({node, kernel::OP_SINK_WORD});
    const auto code = assemble(pipeline_, {}, roots);
    return code ? static_cast<int>(std::ranges::count(*code, counted, &kernel::instruction::op))
                : -1;
  }

  Pipeline pipeline_;
  Graph& graph_ = pipeline_.graph;
};

TEST_F(Assembler, ReadsWhatRootsShareOnce) {
  EXPECT_EQ(count_instructions({term(1), term(2), term(3)}, kernel::OP_INTEGER_COLUMN), 1);
}

TEST_F(Assembler, ALongCaseTakesFewRegisters) {
  NodeId result = graph_.null(kInteger);
  for (int branch = 0; branch < 3 * REGISTER_WORDS; ++branch) {
    result = graph_.choose(graph_.is_null(term(branch)), term(-1 - branch), result);
  }
  EXPECT_EQ(count_instructions({result}, kernel::OP_CHOOSE), 3 * REGISTER_WORDS);
}

TEST_F(Assembler, ComputesAgainWhatItCannotKeep) {
  std::vector<NodeId> roots(size_t{4} * REGISTER_WORDS);
  for (int number = 0; number < std::ssize(roots); ++number)
    roots[number] = term(number % (2 * REGISTER_WORDS));
  EXPECT_EQ(count_instructions(roots, kernel::OP_SINK_WORD), roots.size());
  EXPECT_EQ(count_instructions(roots, kernel::OP_END), 1);
}

TEST_F(Assembler, GivesUpOnOneExpressionThatKeepsTooMuch) {
  NodeId up = term(0);
  NodeId down = term(REGISTER_WORDS);
  for (int number = 1; number <= REGISTER_WORDS; ++number) {
    up = add(up, term(number));
    down = add(down, term(REGISTER_WORDS - number));
  }
  pipeline_.conditions = {{graph_.is_null(add(up, down))}};
  EXPECT_FALSE(generate_bytecode(pipeline_, KernelShape::Cpu).has_value());
}

}  // namespace
}  // namespace offload
