#include <gtest/gtest.h>

#include "codegen/kernel.h"
#include "codegen/stages.h"

namespace offload {
namespace {

class Stages : public testing::Test {
 protected:
  NodeId test(uint32_t column, Traits traits, Type type = kInteger) {
    return pipeline_.graph.call("long_to_bool", kBoolean, {pipeline_.graph.column(column, type)},
                                traits);
  }

  std::vector<std::vector<NodeId>> stages_for(std::vector<Condition> conditions) {
    pipeline_.conditions = std::move(conditions);
    std::vector<std::vector<NodeId>> stages;
    for (const Stage& stage : plan_stages(pipeline_, KernelShape::Gpu).stages)
      stages.push_back(stage.conditions);
    return stages;
  }

  using Expected = std::vector<std::vector<NodeId>>;
  Pipeline pipeline_;
};

TEST_F(Stages, CheapConditionsGoFirstAndTogether) {
  const NodeId first = test(0, kTotal);
  const NodeId costly = test(1, kCostly);
  const NodeId second = test(2, kTotal);
  EXPECT_EQ(stages_for({{first}, {costly}, {second}}), (Expected{{first, second}, {costly}}));
}

TEST_F(Stages, NothingOvertakesAPossibleError) {
  const NodeId raising = test(0, kCostly | kRaises);
  const NodeId cheap = test(1, kTotal);
  EXPECT_EQ(stages_for({{raising}, {cheap}}), (Expected{{raising}, {cheap}}));
}

TEST_F(Stages, AConditionBehindRowSecurityStaysThere) {
  const NodeId policy = test(0, kCostly);
  const NodeId leaky = test(1, kRaises);
  EXPECT_EQ(stages_for({{policy}, {leaky, true}}), (Expected{{policy}, {leaky}}));
}

TEST_F(Stages, OnlyAConditionOnOneTextColumnIsAMemo) {
  const NodeId on_text = test(0, kCostly, kText);
  pipeline_.conditions = {{pipeline_.graph.either(on_text, test(1, kTotal))}};
  const StagePlan plan = plan_stages(pipeline_, KernelShape::Gpu);
  ASSERT_EQ(plan.memos.size(), 1U);
  EXPECT_EQ(plan.memos[0].node, on_text);
}

TEST_F(Stages, AnEqualSubexpressionIsComputedOnce) {
  pipeline_.conditions = {
      {pipeline_.graph.either(test(0, kTotal), pipeline_.graph.negate(test(0, kTotal)))}};
  const std::string source = generate_kernel(pipeline_, KernelShape::Gpu);
  ASSERT_NE(source.find("= long_to_bool("), std::string::npos);
  EXPECT_EQ(source.find("= long_to_bool("), source.rfind("= long_to_bool("));
}

}  // namespace
}  // namespace offload
