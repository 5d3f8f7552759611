// A plan in relational operators, with PostgreSQL's expressions.
//
// Each operator has an id. A column that it makes is a Var with that id as its varno, and keeps
// that name wherever it is used, so operators can move without their expressions changing. There is
// no projection: an expression stands where its value is needed.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <variant>

#include "optimizer/join_order.h"
#include "pg/compat/declined.h"
#include "pg/compat/expressions.h"

extern "C" {
#include <nodes/parsenodes.h>
#include <nodes/plannodes.h>
}

namespace offload {

struct Operator;

// A member of an Append that the value of a subquery or of an outer row may prune.
struct PrunableMember {
  const PartitionPruneInfo* pruning;
  int position;
};

struct ScannedTable {
  Index entry;  // the table's index in the statement's range table
  Oid oid;
  bool is_pruned = false;
  std::vector<PrunableMember> members;  // the members of Appends that the table is in
};

// A scan's columns are the table's attributes.
struct ScanOperator {
  // A column of every scan, by which the backend can fetch the row.
  static constexpr AttrNumber kRowId = -100;

  std::vector<ScannedTable> tables;  // several tables are partitions that have the same columns
  // The conditions are in PostgreSQL's order, but for those of row security, which come first.
  std::vector<Expr*> conditions;
  size_t policies = 0;  // how many of the conditions are of the lowest security level
  bool hides_rows = false;
  // Stock might never start this scan, so nothing may be computed that can raise an error.
  bool is_speculative = false;
  RowCount rows;
};

// PostgreSQL runs the plan, and its rows are sent to the device. Its columns are the plan's.
struct UploadOperator {
  ::Plan* plan;
  bool is_pruned = false;
};

// The inputs are the probe side and the build side.
struct JoinOperator {
  // A join's one column is true for a row that has a match, and otherwise null.
  static constexpr AttrNumber kMatched = 1;

  JoinKind kind;
  std::vector<Expr*> clauses;
  // Few rows get as far as comparing, so the join may have no equality however large its sides are.
  bool is_rare = false;
  // The join only drops rows that a later join has no use for.
  bool is_reduction = false;
};

struct GroupKey {
  Expr* expression;
  Oid equality;
  Oid collation;
  bool is_json_text = false;  // the key before this one is the jsonb value's kind
};

struct SortKey {
  Expr* expression;
  Oid ordering;
  Oid collation;
  bool nulls_first;
};

// A grouping's columns are the keys from 1 on, and the aggregates from kFirstAggregate on.
struct GroupOperator {
  static constexpr AttrNumber kFirstAggregate = 1000;

  std::vector<GroupKey> keys;
  std::vector<Aggref*> aggregates;
  // The input's columns can be read too, where they have one value in each group.
  bool passes_input = false;
};

// What a window gives a row. The values before the last are in the order of pick_kind.
enum class WindowResult : uint8_t {
  RowNumber,
  Rank,
  DenseRank,
  PartitionRows,
  RowsToLastPeer,
  Shifted,
  Nth,
  Last,
  Aggregate
};

struct WindowFunction {
  WindowResult result;
  // An Aggref, or the value that is taken from another row, or else null.
  Expr* value = nullptr;
  Expr* position = nullptr;  // the position of that other row, as a bigint
  Expr* otherwise = nullptr;
};

// A window's columns are the functions from 1 on. It passes the input's columns on.
struct WindowOperator {
  std::vector<GroupKey> partition;
  std::vector<SortKey> order;
  std::vector<SortKey> tie_breakers;
  int frame_options = FRAMEOPTION_DEFAULTS;
  // For ROWS and GROUPS, `start` and `end` are constants. For RANGE, they are the values at the
  // frame's borders.
  Expr* start = nullptr;
  Expr* end = nullptr;
  std::vector<WindowFunction> functions;

  // Returns the function's column, for the operator that has that id.
  [[nodiscard]] Expr* column(int id, size_t function) const;
};

// A task in which PostgreSQL makes rows from those of the input, which is a grouping. The
// operator's columns are the `keys`, from 1 on, and then the task's results.
struct HostOperator {
  enum class Task : uint8_t {
    Compute,    // the expression's value
    Rank,       // the one key's dense rank in the order, and the first value that has that rank
    Unnest,     // each element of the one key, and its position
    Aggregate,  // the Aggref's value over the neighbours that have equal keys
  };

  Task task;
  std::vector<Expr*> keys;
  Expr* expression = nullptr;
  std::vector<SortKey> order;
  // `equalities` and `repeats` are for Task::Aggregate.
  std::vector<GroupKey> equalities;
  Expr* repeats = nullptr;
};

// A union is UNION ALL. With one input, it only gives columns new names.
struct UnionOperator {
  std::map<AttrNumber, std::vector<Expr*>> columns;  // an expression for each input
  bool passes_input = false;
};

// This operator's input is computed once, however many operators read it. The operator passes the
// input's columns on.
struct MaterializeOperator {};

using OperatorDetail =
    std::variant<ScanOperator, UploadOperator, JoinOperator, GroupOperator, UnionOperator,
                 MaterializeOperator, WindowOperator, HostOperator>;

// An operator does not change once it is made, since it may have several readers.
struct Operator {
  int id;
  OperatorDetail detail;
  std::vector<const Operator*> inputs;
  std::vector<Expr*> filters;  // the conditions on the operator's result
  const ::Plan* origin = nullptr;
  std::vector<int> visible;  // the ids of the columns that the operator's readers can use

  template <typename Detail>
  [[nodiscard]] const Detail* as() const {
    return std::get_if<Detail>(&detail);
  }
  [[nodiscard]] bool provides(int column_id) const;
  // Returns whether the operator has all the expression's columns.
  [[nodiscard]] bool covers(const Expr* expression) const;
  [[nodiscard]] bool has_any_of(const Expr* expression) const;
};

// Visits each expression that an operator has, apart from its filters.
void for_each_own_expression(Operator& op, const std::function<void(Expr*&)>& visit);

// Owns the operators of one plan.
class OperatorPool {
 public:
  explicit OperatorPool(bool (*knows_type)(Oid)) : is_computable(knows_type) {}

  const Operator* make(OperatorDetail detail, std::vector<const Operator*> inputs,
                       const ::Plan* origin);
  // Takes a changed copy of an operator, which keeps its id.
  const Operator* revise(Operator changed);
  const Operator* with_filters(const Operator* input, const std::vector<Expr*>& filters);
  const Operator* join(JoinKind kind, const Operator* probe, const Operator* build,
                       std::vector<Expr*> clauses, const ::Plan* origin);

  // Returns a version of the operator that has the column.
  [[nodiscard]] const Operator& owner_of(const Var* column) const {
    return *owners_.at(column->varno);
  }
  // Returns what a column of a grouping or a union is made from, or else null.
  [[nodiscard]] Expr* definition_of(const Var* column) const;

  // Notes that some reader of the grouping with this id uses a column of the grouping's input.
  void note_read_through(int id) { read_through_.insert(id); }
  [[nodiscard]] bool is_read_through(int id) const { return read_through_.contains(id); }

  // Returns whether a device can compute with the type, and not only carry its bytes.
  bool (*const is_computable)(Oid);

 private:
  std::deque<Operator> operators_;
  std::vector<const Operator*> owners_{nullptr};
  std::set<int> read_through_;
};

inline Expr* matched_column(const Operator& join) {
  return pg::make_variable(join.id, JoinOperator::kMatched, BOOLOID);
}

// Returns a column for each aggregate, numbered as a grouping's are, of the operator with that id.
std::vector<Expr*> aggregate_columns(int id, const std::vector<Aggref*>& aggregates);

// Replaces the union's own columns by what they are in one of its inputs.
Expr* in_terms_of_input(const Operator& all, size_t input, Expr* expression);

// A clause that a hash join can use.
struct Equality {
  const OpExpr* call;
  Expr* left;
  Expr* right;
  bool is_null_safe;  // the clause is IS NOT DISTINCT FROM
};

std::optional<Equality> as_equality(Expr* clause);
// Finds an equality whose left side has only columns of `probe`, and its right side only of
// `build`.
std::optional<Equality> equality_between(Expr* clause, const Operator& probe,
                                         const Operator& build);

// Returns an equality under which equal values of the expression cannot be told apart, as 1.0 and
// 1.00 or 0 and -0 can, or else InvalidOid.
Oid identity_operator(const Expr* expression);
// Returns the type's equality if values are equal exactly when their bytes are, or else none.
Oid bytewise_equality(Oid type);

// Returns whether the expression is null when all the columns of `side` are.
bool is_strict_in(const Expr* expression, const Operator& side);

}  // namespace offload
