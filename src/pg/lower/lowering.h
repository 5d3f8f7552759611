// Lowers PostgreSQL's expression trees to typed expressions. Anything unfamiliar is declined.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "columns/arguments.h"
#include "ir/pipeline.h"
#include "pg/compat/declined.h"
#include "pg/compat/expressions.h"
#include "pg/sources/host_expression.h"

extern "C" {
#include <nodes/params.h>
}

namespace offload {

// Why a kBounded value is declined where an exact one is needed, and what the user can do.
inline constexpr const char* kInexactReason =
    "it needs the last digits of a function that devices only approximate";
inline constexpr const char* kInexactAdvice =
    "Compare the function's result directly, or round it if fewer digits will do.";

// Fills an argument from a value that is not null. It makes the argument unsure for a value that
// PostgreSQL would reject, and raises no error about it. Its memory context is reset afterwards.
using ArgumentEncoder = std::function<void(Datum, ArgumentWriter&)>;

// The source of an argument, which the host computes each time a scan starts.
struct ArgumentSource {
  // The expression is null if the encoder finds the value itself, as it does a setting. The encoder
  // is then given 0.
  Expr* expression;
  ArgumentEncoder encode;
};

struct LoweredScan {
  Pipeline pipeline;
  std::vector<ColumnSource> columns;
  std::vector<ArgumentSource> arguments;
  // The expressions that the host computes for some of `columns`.
  std::vector<std::shared_ptr<const HostExpression>> host_expressions;
};

// What the host may compute as extra columns, where the device lacks it; see HostExpression.
enum class HostColumns : uint8_t {
  None,
  Hidden,  // nothing, since the host would compute for rows that the user may not see
  Harmless,
  Any
};

struct LoweringOptions {
  HostColumns host_columns = HostColumns::None;
  ParamListInfo parameters = nullptr;  // the running query's parameters
};

// Lowers the conditions on one table. It runs at planning, to decide, and again at execution.
class Lowering {
 public:
  // `table` is the varno of the table's columns.
  explicit Lowering(Index table, LoweringOptions options = {}) : table_(table), options_(options) {}

  // Adds the condition to the scan, or throws Declined and leaves the scan as it was.
  void add_condition(Expr* condition, bool keeps_place);

  // Adds the condition after any joins. If that throws, the scan is of no further use.
  void add_final_condition(Expr* condition, bool keeps_place);
  void allow_host_columns(HostColumns allowed) { options_.host_columns = allowed; }
  // Returns the attribute by which a Var with INNER_VAR stands for the node.
  AttrNumber add_input(NodeId node);
  // Lowers the expression. If that throws, the scan has no more columns or arguments than before.
  NodeId lower_or_undo(Expr* expression);

  LoweredScan& scan() { return scan_; }

  // The functions below are for the rules of functions and forms.

  Graph& graph() { return scan_.pipeline.graph; }

  // For a sink's own input, the result is exact if the host can make it so.
  NodeId lower(Expr* expression);
  // Lowers a sink's input that may be kBounded.
  NodeId lower_inexact(Expr* expression) { return lower(expression, false); }
  // Declines unless the result has the given type: an inexact float in place of a float, say.
  NodeId lower_as(Expr* expression, Type type);
  // Lowers the function as if the query had called it.
  NodeId lower_call(Oid function, const std::vector<Expr*>& arguments, Oid collation);

  NodeId column(ColumnSource source, Type type);
  // `expression` must satisfy is_argument(), or be null.
  NodeId argument(Expr* expression, Type type, ArgumentEncoder encode, Traits traits = kTotal);

  // An expression of SQL type `type` that lowers to `node`, for handing a node to lower_call.
  Expr* stand_in(NodeId node, Oid type);

  // Returns the expression if it is an ordinary column of the table, or else null.
  [[nodiscard]] const Var* own_column(const Expr* expression) const;

  // Returns a node under this one that is null exactly where it is, or else the node itself.
  [[nodiscard]] NodeId source_of_nulls(NodeId node) const;

  [[nodiscard]] std::optional<NodeId> input_node(const Expr* expression) const;

 private:
  // How much had been lowered at some point.
  struct Mark {
    size_t columns, arguments, host_expressions, lowered;
  };

  [[nodiscard]] Mark mark() const;
  void undo(const Mark& since);
  NodeId lower(Expr* expression, bool wants_exact);
  NodeId lower_or_fall_back(Expr* expression, bool wants_exact);
  std::optional<NodeId> lower_on_host(Expr* expression, const Mark& since);
  [[nodiscard]] const Expr* lowered_twin(const Expr* expression) const;
  void remember(const Expr* expression, NodeId node);
  NodeId lower_uncached(Expr* expression);
  std::optional<NodeId> lower_stored_bytes(const RelabelType* relabelled);
  NodeId lower_variable(const Var* variable);

  Index table_;
  LoweringOptions options_;
  LoweredScan scan_;
  std::vector<NodeId> inputs_;
  std::unordered_map<const Expr*, NodeId> lowered_;
  std::vector<const Expr*> lowered_in_order_;

  std::vector<Expr*> conditions_;
  // The leading conditions_, as far as the host can test them alone.
  std::vector<Expr*> quick_conditions_;
  std::vector<const Expr*> enclosing_;  // the expressions that are being lowered
  // The host expression whose columns are being added.
  std::shared_ptr<const HostExpression> computing_;
};

using pg::without_relabelling;

struct Invocation {
  Oid function = InvalidOid;
  std::vector<Expr*> arguments;
  Oid collation = InvalidOid;
};

// The result has no function unless the expression calls a function or an operator.
Invocation as_invocation(Expr* expression);

// The value of a constant that is not null.
std::optional<Datum> constant_value(Expr* expression);
bool is_null_constant(Expr* expression);

}  // namespace offload
