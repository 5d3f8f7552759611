// Typed expressions: what the planner lowers conditions to, and the generator prints.
//
// Every node has a value and a state: known, null, or unsure. Unsure means that only PostgreSQL
// can say what happens, which may be an error. It spreads along the paths that PostgreSQL's
// evaluator would take, so `false AND unsure` is false, but `unsure AND false` is unsure.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/row_layout.h"

namespace offload {

// A type of the kernel library.
struct Type {
  std::string_view name;
  // An indirect value points into memory, so calls that take one are skipped for null and unsure
  // inputs. Every other function runs on whatever value such an input happens to hold, and must not
  // trap on it.
  bool indirect = false;
  // Decimal digits after the point, for a type that counts them in the plan, not in the value.
  int scale = 0;

  bool operator==(const Type&) const = default;
};

inline constexpr Type kBoolean{"bool"};
inline constexpr Type kInteger{"long"};
inline constexpr Type kFloat{"double"};
inline constexpr Type kBounded{"bounded"};
inline constexpr Type kRange{"integer_range"};
inline constexpr Type kText{"text", true};
inline constexpr Type kTable{"table", true};

// The function that tests whether an integer is in a kRange.
inline constexpr std::string_view kWithinFunction = "within";
// The function that returns an integer as it is, and is unsure if that looks like a marker.
inline constexpr std::string_view kCellFunction = "as_cell";

using Traits = unsigned;
inline constexpr Traits kTotal = 0;
// The function may be unsure, and takes `bool *unsure` last to say so.
inline constexpr Traits kDoubts = 1U << 0;
// The function is unsure because PostgreSQL may raise an error, so no other condition may overtake
// it.
inline constexpr Traits kRaises = 1U << 1 | kDoubts;
// The function loops or calls a maths routine, so it is worth running only for rows that are still
// in play.
inline constexpr Traits kCostly = 1U << 2;
// The function takes a text but has no loop, so it is worth inlining however often it is called,
// and runs even when its task's budget is spent.
inline constexpr Traits kBrief = 1U << 3;
// The function may go through its texts many times, and takes `int *budget` after all else to
// charge for that. Its result is unsure if it leaves the budget negative.
inline constexpr Traits kRepeats = 1U << 4;
// The function tests a column's text, and its second input is an argument that ends with a
// `text_screen`. A text that fails the screen gives what an empty one does.
inline constexpr Traits kScreened = 1U << 5;

constexpr bool has(Traits traits, Traits wanted) { return (traits & wanted) == wanted; }

enum class Comparison : uint8_t { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual };

// The comparison that holds with the operands swapped.
Comparison commuted(Comparison comparison);

enum class Op : uint8_t {
  Column,
  Field,
  Word,
  WordAddress,
  RowId,
  Argument,
  Literal,
  Null,
  Call,
  Compare,
  And,
  Or,
  Not,
  IsNull,
  Choose
};

using NodeId = uint32_t;

// Returns whether a kernel reads a node with this Op from the row, whereas it computes any other.
constexpr bool is_input(Op op) { return op <= Op::RowId; }

// A cell in the row that a join has matched, or in the row of the source.
struct FieldPlace {
  uint32_t join;
  uint32_t word;
};

struct Operation {
  Op op;
  Type type;
  std::vector<NodeId> inputs;
  int64_t number = 0;    // a column, FieldPlace, GroupWord, argument, literal or Comparison
  std::string function;  // the function that a Call names
  Traits traits = kTotal;

  [[nodiscard]] FieldPlace place() const { return std::bit_cast<FieldPlace>(number); }
  [[nodiscard]] GroupWord group_word() const { return std::bit_cast<GroupWord>(number); }
  bool operator==(const Operation&) const = default;
};

// Nodes in an order in which inputs come first. Equal nodes are one node.
class Graph {
 public:
  Graph() = default;
  // Takes the nodes of another graph, for reading only.
  explicit Graph(std::vector<Operation> nodes);

  NodeId column(uint32_t index, Type type);
  // A field is an integer or a text.
  NodeId field(FieldPlace place, Type type);
  // word, word_address and row_id make integers that are never null. The first two read a source
  // that has groups, but a key is any word by its position.
  NodeId word(GroupWord word);
  NodeId word_address(GroupWord word);
  NodeId row_id();
  NodeId argument(uint32_t slot, Type type, Traits traits);
  // A number that becomes kernel source: only for what shapes the code, such as a scale.
  NodeId literal(int64_t value, Type type = kInteger);
  NodeId boolean(bool value) { return literal(value ? 1 : 0, kBoolean); }
  NodeId null(Type type);
  // A strict function of the kernel library.
  NodeId call(std::string_view function, Type result, std::vector<NodeId> inputs,
              Traits traits = kTotal);
  // Both sides are integers or booleans.
  NodeId compare(Comparison comparison, NodeId left, NodeId right);
  NodeId both(NodeId left, NodeId right);
  NodeId either(NodeId left, NodeId right);
  NodeId negate(NodeId input);
  NodeId is_null(NodeId input);
  // Makes a node that is `then` where `condition` is true, and `otherwise` where it is false or
  // null.
  NodeId choose(NodeId condition, NodeId then, NodeId otherwise);

  bool operator==(const Graph& other) const { return nodes_ == other.nodes_; }
  const Operation& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] Type type(NodeId id) const { return nodes_[id].type; }
  [[nodiscard]] const std::vector<Operation>& nodes() const { return nodes_; }
  [[nodiscard]] size_t size() const { return nodes_.size(); }

  // The traits of a node and of everything under it.
  [[nodiscard]] Traits traits_under(NodeId id) const { return traits_under_[id]; }

  // The nodes that `roots` need, inputs first, not looking under the nodes in `leaves`.
  [[nodiscard]] std::vector<NodeId> reachable(const std::vector<NodeId>& roots,
                                              const std::vector<NodeId>& leaves = {}) const;

 private:
  NodeId add(Operation node);
  void append(Operation node);

  std::vector<Operation> nodes_;
  std::vector<Traits> traits_under_;
  std::unordered_multimap<size_t, NodeId> ids_;  // the nodes' ids, by their hashes
};

}  // namespace offload
