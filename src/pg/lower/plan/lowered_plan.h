// A plan as a device runs it, and what the host needs in order to run any of its rows instead.
//
// The expressions here are a step's own. The columns of its table have the scan's id, and whatever
// else it reads is an input, which is a Var with INNER_VAR.
#pragma once

#include <deque>

#include "ir/program.h"
#include "pg/import/importer.h"
#include "pg/lower/plan/aggregates.h"
#include "pg/lower/plan/fields.h"
#include "pg/lower/plan/group_keys.h"
#include "pg/lower/plan/join_keys.h"

namespace offload {

struct LoweredKey {
  Expr* value;
  RawFormat storage;
  KeyCodec codec;
};

struct LoweredGroups {
  // If an aggregate splits the groups, the kernel fills the first relation, and the host the
  // second.
  RelationId relation = 0;
  std::optional<RelationId> merged;
  RowLayout layout;
  std::vector<LoweredKey> keys;
  std::vector<KeyPart> hashed_keys;  // the keys by which the groups can be split into passes
  std::vector<LoweredAggregate> aggregates;
  std::vector<std::pair<Expr*, GroupWord>> row_ids;
};

// A row of a relation on the host.
struct HostRow {
  std::span<const int64_t> words;
  std::string_view heap;
  const EscapedValues& escapes;
  const HostGroup* group = nullptr;
};

struct StepInput {
  Expr* variable;
  uint32_t join;  // the join that the input is read from, or kSource
  // Without `read`, the input is an attribute of an upload or the id of a table's row.
  std::function<NullableDatum(const HostRow&)> read;
  AttrNumber attribute = 0;
};

struct HostJoin {
  JoinKind kind;
  RelationId relation;
  std::vector<Expr*> gates;  // the clauses that read only the probe side
  std::vector<KeyPart> key;
  std::vector<Expr*> clauses;
  std::vector<Expr*> filters;
  const Pass* pass = nullptr;  // if set, the join takes only the rows whose key is in this pass
};

struct StoredKey {
  uint32_t word;
  std::vector<KeyPart> parts;
};

struct LoweredStep {
  LoweredScan scan;  // the scan's pipeline has gone to the program
  // The source is a scan, an upload, the host's work on the result before, or else the program's.
  const Operator* leaf = nullptr;
  const LoweredGroups* source_groups = nullptr;
  bool merges_parts = false;  // the step merges the parts of source_groups, and does nothing else
  bool is_speculative = false;
  bool fills_window = false;  // the step fills a window with words that the host cannot make

  std::vector<StepInput> inputs;
  std::vector<Expr*> conditions;
  std::vector<HostJoin> joins;

  // The step has groups for a sink, or else these fields and keys.
  const LoweredGroups* groups = nullptr;
  std::vector<std::pair<Expr*, const Field*>> fields;
  std::vector<StoredKey> keys;
  // If `pass` is set, the sink takes only the rows whose pass_key is in that pass.
  const Pass* pass = nullptr;
  std::vector<KeyPart> pass_key;

  template <typename Detail>
  [[nodiscard]] const Detail* leaf_as() const {
    return leaf != nullptr ? leaf->as<Detail>() : nullptr;
  }
  [[nodiscard]] double scanned_rows() const {
    const auto* table = leaf_as<ScanOperator>();
    return table != nullptr ? table->rows.unfiltered : 0;
  }
};

// Rows that the backend gets. It computes the outputs from columns, each of which either is a field
// of the step's sink, or is fetched from its table by such a field.
struct LoweredResult {
  struct Column {
    Expr* variable;  // a Var with INDEX_VAR, as the outputs have it
    size_t field;
    const Operator* scan = nullptr;
    AttrNumber attribute = 0;
  };

  size_t step = 0;
  std::vector<Column> columns;
  std::vector<Expr*> outputs;
  std::vector<SortKey> order;
  const SubPlan* scalar = nullptr;  // the subquery whose value the result is, if any
  bool feeds_next_step = false;
  bool is_presorted = false;  // the device returns the rows in that order, or nearly
  size_t node = 0;
};

// One line of EXPLAIN's tree.
struct LoweredNode {
  const Operator* op;  // null for the top N or the sort
  std::vector<size_t> children;
  RowCount rows;
  // The node has the rows of this relation, or else those of this counter in this step.
  std::optional<RelationId> relation;
  size_t step = 0;
  uint32_t counter = 0;
};

struct LoweredPlan {
  OperatorPool operators{is_computable};
  ImportFindings findings;
  Program program;
  std::deque<LoweredStep> steps;  // one for each of the program's steps
  std::deque<Field> fields;
  std::deque<LoweredGroups> groups;
  std::vector<LoweredResult> results;  // the plan's own result is last
  std::vector<LoweredNode> nodes;
  // The relations that are filled and read a part at a time. A run counts through their passes.
  mutable std::map<RelationId, Pass> passes;
  // The factor by which the runs in which a result leaves the device must be shorter than its
  // layout suggests.
  uint64_t run_divisor = 1;
  // `outputs` and `order` are in terms of the operators' columns.
  std::vector<Expr*> outputs;
  std::vector<SortKey> order;
  // A HAVING that the device lacks. It is also the last of the plan's outputs.
  Expr* host_filter = nullptr;
  bool ends_with_groups = false;
  bool ends_with_window = false;

  [[nodiscard]] bool ends_with_sort() const { return results.back().is_presorted; }
  [[nodiscard]] size_t largest_scan() const {
    return std::ranges::max_element(steps, {}, &LoweredStep::scanned_rows) - steps.begin();
  }
  [[nodiscard]] double scanned_rows() const {
    double rows = 0;
    for (const LoweredStep& step : steps) rows += step.scanned_rows();
    return rows;
  }
};

}  // namespace offload
