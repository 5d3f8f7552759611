// From PostgreSQL's expression trees to typed expressions. Anything unfamiliar is declined.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "columns/arguments.h"
#include "ir/pipeline.h"
#include "pg/sources/host_expression.h"
#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/params.h>
}

namespace offload {

// Thrown when a condition must stay on the host. Both parts are for offload.why().
struct Declined {
  std::string reason;  // a lower-case clause
  std::string advice;  // a sentence, or empty
};

// Fills an argument from a value that is not null. It makes the argument unsure for a value that
// PostgreSQL would reject, and raises no error about it. Its memory context is reset afterwards.
using ArgumentEncoder = std::function<void(Datum, ArgumentWriter&)>;

// Computed on the host each time a scan starts.
struct ArgumentSource {
  Expr* expression;  // null for one that comes from a setting; its encoder is then given 0
  ArgumentEncoder encode;
};

struct LoweredScan {
  Pipeline pipeline;
  std::vector<ColumnSource> columns;
  std::vector<ArgumentSource> arguments;
  std::vector<std::shared_ptr<const HostExpression>> host_expressions;  // behind some `columns`
};

class JoinedTable;

struct LoweringOptions {
  // Whether the host computes what the device lacks, as extra columns. For scans that feed a sink.
  bool host_columns = false;
  ParamListInfo parameters = nullptr;  // of the running query
};

// Lowers the conditions on one table. It runs at planning, to decide, and again at execution.
class Lowering {
 public:
  // `table` is the varno of the table's columns.
  explicit Lowering(Index table, LoweringOptions options = {}) : table_(table), options_(options) {}

  // Adds the condition to the scan, or throws Declined and leaves the scan as it was.
  void add_condition(Expr* condition, bool keeps_place);

  LoweredScan& scan() { return scan_; }

  // The rest is for the rules of functions and forms.

  Graph& graph() { return scan_.pipeline.graph; }

  // For a sink's own input, the result is exact if the host can make it so.
  NodeId lower(Expr* expression);
  // For a sink's input that may be kBounded.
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

  // The expression, if it is an ordinary column of the table.
  [[nodiscard]] const Var* own_column(const Expr* expression) const;

  // In the order of the joins, unless it has been added before. The table must outlive this.
  void add_joined_table(JoinedTable& table);
  // The one that has all the expression's columns, or null.
  [[nodiscard]] JoinedTable* joined_table_of(const Expr* expression) const;

 private:
  // How much had been lowered at some point.
  struct Mark {
    size_t columns, arguments, host_expressions, lowered;
  };

  NodeId lower(Expr* expression, bool wants_exact);
  NodeId lower_or_fall_back(Expr* expression, bool wants_exact);
  std::optional<NodeId> lower_on_host(Expr* expression, const Mark& since);
  [[nodiscard]] const Expr* lowered_twin(const Expr* expression) const;
  void remember(const Expr* expression, NodeId node);
  NodeId lower_uncached(Expr* expression);
  NodeId lower_variable(const Var* variable);

  Index table_;
  LoweringOptions options_;
  LoweredScan scan_;
  std::vector<JoinedTable*> joined_;
  std::unordered_map<const Expr*, NodeId> lowered_;
  std::vector<const Expr*> lowered_in_order_;

  std::vector<Expr*> conditions_;
  std::vector<const Expr*> enclosing_;               // the expressions that are being lowered
  std::shared_ptr<const HostExpression> computing_;  // while its columns are being added
};

// The expression under any casts that only relabel it.
Expr* without_relabelling(Expr* expression);

// The value of a constant that is not null.
std::optional<Datum> constant_value(Expr* expression);
bool is_null_constant(Expr* expression);

}  // namespace offload
