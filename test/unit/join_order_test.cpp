#include "optimizer/join_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

namespace offload {
namespace {

class JoinOrder : public testing::Test {
 protected:
  InputSet add(JoinInput input) {
    graph_.inputs.push_back(input);
    return InputSet{1} << (graph_.inputs.size() - 1);
  }

  InputSet table(double rows, double selectivity = 1) { return add({{rows * selectivity, rows}}); }

  void equate(const std::vector<InputSet>& inputs, double values) {
    EqualityClass& equal = graph_.classes.emplace_back();
    for (const InputSet input : inputs) equal.members.push_back({input, values});
  }

  // Also checks what holds for every tree.
  void order() {
    tree_ = order_joins(graph_);
    const size_t count = graph_.inputs.size();
    ASSERT_EQ(tree_.nodes.size(), 2 * count - 1);
    EXPECT_EQ(static_cast<size_t>(std::popcount(root().inputs)), count);
    for (size_t index = count; index < tree_.nodes.size(); ++index) {
      const JoinTree::Node& join = tree_.nodes[index];
      ASSERT_LT(std::max(join.probe, join.build), index);
      EXPECT_EQ(probed(join) & built(join), 0U);
      EXPECT_EQ(probed(join) | built(join), join.inputs);
    }
    for (size_t index = 0; index < count; ++index) {
      if (graph_.inputs[index].kind == JoinKind::Inner) continue;
      const JoinTree::Node& join = first_join_of(InputSet{1} << index);
      EXPECT_EQ(join.build, index);
      EXPECT_EQ(graph_.inputs[index].needs & ~probed(join), 0U);
    }
  }

  [[nodiscard]] const JoinTree::Node& root() const { return tree_.nodes.back(); }
  [[nodiscard]] InputSet probed(const JoinTree::Node& join) const {
    return tree_.nodes[join.probe].inputs;
  }
  [[nodiscard]] InputSet built(const JoinTree::Node& join) const {
    return tree_.nodes[join.build].inputs;
  }

  // Returns the lowest join that has all these inputs.
  [[nodiscard]] const JoinTree::Node& first_join_of(InputSet inputs) const {
    return *std::ranges::find_if(tree_.nodes, [&](const JoinTree::Node& node) {
      return std::popcount(node.inputs) > 1 && (inputs & ~node.inputs) == 0;
    });
  }

  // Returns the input that is on no build side.
  [[nodiscard]] InputSet streamed() const {
    const JoinTree::Node* node = &root();
    while (std::popcount(node->inputs) > 1) node = &tree_.nodes[node->probe];
    return node->inputs;
  }

  [[nodiscard]] double most_rows() const {
    const auto rows = [](const JoinTree::Node& node) { return node.rows.unfiltered; };
    return rows(std::ranges::max(tree_.nodes, {}, rows));
  }

  JoinGraph graph_;
  JoinTree tree_;
};

TEST_F(JoinOrder, OneInputIsItsOwnTree) {
  const InputSet only = table(100);
  order();
  EXPECT_EQ(streamed(), only);
}

TEST_F(JoinOrder, TheLargestTableIsStreamedEvenIfItsEstimateIsWrongBy10000Times) {
  for (const double selectivity : {1.0, 1e-2, 1e-4}) {
    graph_ = {};
    const InputSet parts = table(2e6, 0.05);
    const InputSet items = table(60e6, selectivity);
    const InputSet suppliers = table(1e5);
    equate({items, parts}, 2e6);
    equate({items, suppliers}, 1e5);
    order();
    EXPECT_EQ(streamed(), items) << selectivity;
  }
}

TEST_F(JoinOrder, TheLargestOfManyTablesIsStreamedEvenIfItsEstimateIsWrong) {
  const InputSet facts = table(60e6, 1e-4);
  for (int dimension = 0; dimension < 12; ++dimension) equate({facts, table(1e5)}, 1e5);
  order();
  EXPECT_EQ(streamed(), facts);
}

TEST_F(JoinOrder, OfTwoLikeTablesTheFilteredOneIsBuilt) {
  const InputSet filtered = table(1.2e6, 0.001);
  const InputSet whole = table(1e6);
  equate({filtered, whole}, 1e6);
  order();
  EXPECT_EQ(streamed(), whole);
}

TEST_F(JoinOrder, ATwoColumnForeignKeyKeepsEveryRow) {
  const InputSet offers = table(8e6);
  const InputSet items = table(60e6);
  equate({items, offers}, 2e6);
  equate({items, offers}, 1e5);
  order();
  EXPECT_EQ(streamed(), items);
  EXPECT_NEAR(root().rows.expected, 60e6, 1);
}

TEST_F(JoinOrder, ATwoColumnForeignKeyKeepsEveryRowBesideItsColumnsOwnTables) {
  const InputSet parts = table(2e6, 0.05);
  const InputSet suppliers = table(1e5);
  const InputSet offers = table(8e6);
  const InputSet items = table(60e6);
  equate({items, offers, parts}, 2e6);
  equate({items, offers, suppliers}, 1e5);
  order();
  EXPECT_EQ(streamed(), items);
  EXPECT_NEAR(root().rows.unfiltered, 60e6, 1);
  EXPECT_NEAR(root().rows.expected, 3e6, 1);
}

// As in TPC-H's Q5, whose customers and suppliers are of the same nation.
TEST_F(JoinOrder, AKeyOfFewValuesMakesNoManyToManyJoin) {
  for (const int more_tables : {0, 8}) {
    graph_ = {};
    const InputSet customers = table(1.5e6);
    const InputSet suppliers = table(1e5);
    const InputSet nations = table(25, 0.2);
    const InputSet orders = table(15e6, 0.15);
    const InputSet items = table(60e6);
    equate({customers, suppliers, nations}, 25);
    equate({customers, orders}, 1.5e6);
    equate({orders, items}, 15e6);
    equate({items, suppliers}, 1e5);
    for (int count = 0; count < more_tables; ++count) equate({items, table(100)}, 100);
    order();
    EXPECT_EQ(streamed(), items) << more_tables;
    EXPECT_LE(most_rows(), 60e6 + 1) << more_tables;
  }
}

TEST_F(JoinOrder, ADirectedInputIsBuiltHoweverLargeAndAfterAllThatItNeeds) {
  for (const JoinKind kind :
       {JoinKind::Left, JoinKind::Semi, JoinKind::Anti, JoinKind::Mark, JoinKind::Single}) {
    graph_ = {};
    const InputSet first = table(1000);
    const InputSet second = table(10);
    equate({first, second}, 10);
    const InputSet large = add({{1e8, 1e8}, kind, first | second, 1e8});
    const InputSet last = add({{5, 5}, kind, large, 5});
    order();
    EXPECT_EQ(built(root()), last);
    EXPECT_FALSE(first_join_of(large).reduces_build);
  }
}

TEST_F(JoinOrder, ASelectiveSemiJoinGoesBeforeAJoinThatFansOut) {
  const InputSet facts = table(1e7);
  const InputSet tags = table(1e4);
  equate({facts, tags}, 1e3);
  const InputSet wanted = add({{10, 10}, JoinKind::Semi, facts, 1e6});
  order();
  EXPECT_EQ(first_join_of(wanted).inputs, facts | wanted);
}

TEST_F(JoinOrder, GroupsAreReducedOnlyByFewKeysAndOnlyIfTheyMayBe) {
  const auto reduces = [&](double probe_rows, bool is_reducible) {
    graph_ = {};
    const InputSet probe = table(probe_rows);
    add({{2e6, 2e6}, JoinKind::Single, probe, 2e6, {60e6, 60e6}, is_reducible});
    order();
    return root().reduces_build;
  };
  EXPECT_TRUE(reduces(2000, true));
  EXPECT_FALSE(reduces(2000, false));
  EXPECT_FALSE(reduces(60e6, true));
}

TEST_F(JoinOrder, AStarOf20StreamsItsCentre) {
  std::vector<InputSet> dimensions;
  for (int number = 1; number < 20; ++number) dimensions.push_back(table(1000 * number, 0.5));
  const InputSet facts = table(1e8);
  for (int number = 1; number < 20; ++number)
    equate({facts, dimensions[number - 1]}, 1000 * number);
  order();
  EXPECT_EQ(streamed(), facts);
  EXPECT_LE(most_rows(), 1e8 + 1);
}

TEST_F(JoinOrder, AChainOfTheMostInputsNeedsNoCrossJoin) {
  double rows = 1e8;
  const InputSet first = table(rows);
  for (InputSet last = first; graph_.inputs.size() < kMaxJoinInputs; last <<= 1) {
    rows *= 0.8;
    equate({last, table(rows)}, rows);
  }
  order();
  EXPECT_EQ(streamed(), first);
  EXPECT_LE(most_rows(), 1e8 + 1);
}

TEST_F(JoinOrder, ACrossJoinComesLastAndBuildsItsSmallerSide) {
  const InputSet apart = table(3);
  const InputSet kinds = table(1000);
  const InputSet facts = table(1e6);
  equate({facts, kinds}, 1000);
  order();
  EXPECT_EQ(built(root()), apart);
  EXPECT_EQ(streamed(), facts);
  EXPECT_NEAR(root().rows.expected, 3e6, 1);
}

TEST_F(JoinOrder, AConditionWithoutAnEqualityGoesBeforeACrossJoin) {
  const InputSet apart = table(2);
  const InputSet days = table(30);
  const InputSet facts = table(1e6);
  graph_.other_conditions.push_back(facts | days);
  order();
  EXPECT_EQ(built(root()), apart);
  EXPECT_EQ(streamed(), facts);
}

}  // namespace
}  // namespace offload
