#include "pg/nodes/plan/plan_explain.h"

#include <cmath>

#include "codegen/kernel.h"
#include "pg/compat/memory.h"
#include "pg/compat/versions.h"
#include "pg/nodes/plan/expression_printer.h"

namespace offload {
namespace {

constexpr std::array kJoinTypes{"Inner", "Left", "Semi", "Anti", "Mark", "Single"};

// The nodes that stand for steps are never run, and have nothing but a name and properties.
const CustomScanMethods kScanLabel{"OffloadScan"};
const CustomScanMethods kJoinLabel{"OffloadJoin"};
const CustomScanMethods kAggregateLabel{"OffloadAgg"};
const CustomScanMethods kTopLabel{"OffloadTopN"};
const CustomScanMethods kSortLabel{"OffloadSort"};
const CustomScanMethods kAppendLabel{"OffloadAppend"};
const CustomScanMethods kMaterializeLabel{"OffloadMaterialize"};
const CustomScanMethods kWindowLabel{"OffloadWindow"};
const CustomScanMethods kHostLabel{"OffloadHost"};
const CustomScanMethods kUploadLabel{"OffloadUpload"};

const CustomScanMethods& label_of(const LoweredPlan& plan, const Operator* op) {
  if (op == nullptr) return plan.ends_with_sort() ? kSortLabel : kTopLabel;
  if (const auto* scan = op->as<ScanOperator>())
    return scan->tables.size() == 1 ? kScanLabel : kAppendLabel;
  if (op->as<JoinOperator>() != nullptr) return kJoinLabel;
  if (op->as<GroupOperator>() != nullptr) return kAggregateLabel;
  if (op->as<UploadOperator>() != nullptr) return kUploadLabel;
  if (op->as<WindowOperator>() != nullptr) return kWindowLabel;
  if (op->as<HostOperator>() != nullptr) return kHostLabel;
  return op->as<UnionOperator>() != nullptr ? kAppendLabel : kMaterializeLabel;
}

void show_window(const WindowOperator& window, ExpressionPrinter& printer) {
  std::vector<Expr*> keys;
  std::ranges::transform(window.partition, std::back_inserter(keys), &GroupKey::expression);
  printer.show_list("Partition Key", keys);
  std::vector<SortKey> order = window.order;
  order.insert(order.end(), window.tie_breakers.begin(), window.tie_breakers.end());
  printer.show_order("Order Key", order);
}

void show_host_task(const HostOperator& host, ExpressionPrinter& printer) {
  if (host.task == HostOperator::Task::Rank) return printer.show_order("Host Order", host.order);
  if (host.task == HostOperator::Task::Unnest) return printer.show_list("Host Unnest", host.keys);
  printer.show_list("Host Expression", {host.expression});
}

void show_merge(const StepCounters& step, ExplainState* output) {
  pg::call(ExplainPropertyUInteger, "Sorted Runs", nullptr, step.sorted_runs, output);
  pg::call(ExplainPropertyUInteger, "Rows Sorted on Host", nullptr, step.sorted_on_host, output);
}

class StepTree {
 public:
  explicit StepTree(OffloadedPlan& state) : state_(state), plan_(*state.plan()) {}

  // What a line shows: a node, or one of the partitions of its scan.
  struct Line {
    size_t node;
    std::optional<size_t> partition;
    const SubPlan* scalar = nullptr;
  };

  PlanState* make_state(Line line, PlanState* root);
  List* children_of(size_t node, PlanState* root);
  void show(Line line, List* ancestors, ExplainState* output) const;

 private:
  [[nodiscard]] uint64_t rows_of(const LoweredNode& node) const;
  void add_steps_under(size_t node, std::set<size_t>& steps) const;
  void show_join(const LoweredNode& node, ExpressionPrinter& printer, ExplainState* output) const;
  void show_scan(Line line, ExpressionPrinter& printer, ExplainState* output) const;
  [[nodiscard]] ScanCounters counters_of(Line line) const;
  [[nodiscard]] bool starts_step(const LoweredNode& node) const;

  OffloadedPlan& state_;
  const LoweredPlan& plan_;
};

struct StepState {
  CustomScanState state;
  const StepTree* tree;
  StepTree::Line line;
};

void explain_step(CustomScanState* state, List* ancestors, ExplainState* output) {
  const auto* step = reinterpret_cast<StepState*>(state);
  pg::enter([&] { step->tree->show(step->line, ancestors, output); });
}

const CustomExecMethods kStepMethods{.CustomName = "Offload", .ExplainCustomScan = explain_step};

uint64_t StepTree::rows_of(const LoweredNode& node) const {
  if (!node.relation) return state_.counters()[node.step].jobs.counted[node.counter];
  uint64_t rows = 0;
  for (size_t position = 0; position < plan_.steps.size(); ++position) {
    const Step& step = plan_.program.steps[position];
    if (step.target == node.relation)
      rows += state_.counters()[position].jobs.counted[step.pipeline.sink_counter()];
  }
  return rows;
}

void StepTree::add_steps_under(size_t node, std::set<size_t>& steps) const {
  if (!plan_.nodes[node].relation) steps.insert(plan_.nodes[node].step);
  for (const size_t child : plan_.nodes[node].children) add_steps_under(child, steps);
}

PlanState* StepTree::make_state(Line line, PlanState* root) {
  const LoweredNode& node = plan_.nodes[line.node];
  const auto* scan = node.op != nullptr ? node.op->as<ScanOperator>() : nullptr;
  auto* plan = pg::make_node<CustomScan>(T_CustomScan);
  plan->methods = line.partition ? &kScanLabel : &label_of(plan_, node.op);
  plan->scan.plan.plan_rows =
      std::round(line.partition ? scan->rows.unfiltered / scan->tables.size() : node.rows.expected);
  if (plan->methods == &kScanLabel)
    plan->scan.scanrelid = scan->tables.at(line.partition.value_or(0)).entry;

  auto* step = pg::make_node<StepState>(T_CustomScanState);
  step->state.methods = &kStepMethods;
  step->tree = this;
  step->line = line;
  PlanState* state = &step->state.ss.ps;
  state->plan = &plan->scan.plan;
  state->state = root->state;
  if (!line.partition) step->state.custom_ps = children_of(line.node, root);
  if (root->instrument == nullptr) return state;

  // The nodes of one step run together, so each has the time of all that it waits for.
  std::set<size_t> steps;
  add_steps_under(line.node, steps);
  uint64_t elapsed_ns = 0;
  for (const size_t position : steps) elapsed_ns += state_.counters()[position].elapsed_ns;
  pg::call(pg::set_finished_time, state, elapsed_ns);
  const StepCounters& counters = state_.counters()[node.step];
  const bool is_skipped = line.partition && !counters.scanned.contains(*line.partition);
  state->instrument->nloops = is_skipped ? 0 : state_.runs();
  state->instrument->ntuples = line.partition ? counters_of(line)[Counter::Read] : rows_of(node);
  return state;
}

List* StepTree::children_of(size_t position, PlanState* root) {
  const LoweredNode& node = plan_.nodes[position];
  std::vector<PlanState*> children;
  children.reserve(node.children.size());
  for (const size_t child : node.children) children.push_back(make_state({child}, root));
  if (node.op == nullptr) return pg::to_list(children);
  if (const auto* upload = node.op->as<UploadOperator>(); upload != nullptr && !upload->is_pruned)
    children.push_back(state_.state_of_upload(upload->plan));
  const auto* scan = node.op->as<ScanOperator>();
  for (size_t table = 0; scan != nullptr && scan->tables.size() > 1 && table < scan->tables.size();
       ++table) {
    if (!scan->tables[table].is_pruned) children.push_back(make_state({position, table}, root));
  }
  return pg::to_list(children);
}

bool StepTree::starts_step(const LoweredNode& node) const {
  const auto is_in_step = [&](size_t child) {
    return !plan_.nodes[child].relation && plan_.nodes[child].step == node.step;
  };
  return !node.relation && plan_.program.steps[node.step].pipeline.has_kernel &&
         std::ranges::none_of(node.children, is_in_step);
}

ScanCounters StepTree::counters_of(Line line) const {
  const LoweredNode& node = plan_.nodes[line.node];
  const StepCounters& step = state_.counters()[node.step];
  const size_t table = line.partition.value_or(0);
  const bool has_one_table = line.partition || step.tables.size() == 1;
  ScanCounters counters =
      has_one_table && table < step.tables.size() ? step.tables[table] : ScanCounters{};
  if (line.partition) return counters;

  uint64_t read = 0;
  for (const ScanCounters& one : step.tables) read += one[Counter::Read];
  counters[Counter::RemovedByDevice] = read - std::min(read, step.jobs.counted[0]);
  const Pipeline& pipeline = plan_.program.steps[node.step].pipeline;
  if (pipeline.groups)
    counters[Counter::Aggregated] = step.jobs.counted[pipeline.sink_counter()] - step.host_rows;
  counters[Counter::Rechecked] = step.rechecked;
  counters[Counter::TransferNs] = step.jobs.transfer_ns;
  counters[Counter::KernelNs] = step.jobs.kernel_ns;
  if (node.step == 0) counters[Counter::BuildNs] = state_.build_ns();
  return counters;
}

void StepTree::show_scan(Line line, ExpressionPrinter& printer, ExplainState* output) const {
  const LoweredNode& node = plan_.nodes[line.node];
  const ScanOperator& scan = *node.op->as<ScanOperator>();
  if (!line.partition) {
    std::vector<Expr*> conditions = scan.conditions;
    conditions.insert(conditions.end(), node.op->filters.begin(), node.op->filters.end());
    std::vector<Expr*> host_columns;
    for (const auto& column : plan_.steps[node.step].scan.host_expressions)
      host_columns.push_back(column->expression);
    printer.names_tables = false;
    printer.show_all("Device Filter", conditions);
    printer.show_list("Host Columns", host_columns);
  }
  if (!output->analyze) return;
  const auto is_readable = [](const ScannedTable& table) { return may_read_every_row(table.oid); };
  show_scan_counters(counters_of(line), std::ranges::all_of(scan.tables, is_readable), output);
  if (const int workers = state_.counters()[node.step].workers; workers != 0 && !line.partition)
    pg::call(ExplainPropertyInteger, "Workers Launched", nullptr, workers, output);
}

void StepTree::show_join(const LoweredNode& node, ExpressionPrinter& printer,
                         ExplainState* output) const {
  const JoinOperator& join = *node.op->as<JoinOperator>();
  show_text("Join Type", kJoinTypes.at(static_cast<size_t>(join.kind)), output);
  std::vector<Expr*> equalities;
  std::vector<Expr*> others;
  for (Expr* clause : join.clauses)
    (equality_between(clause, *node.op->inputs[0], *node.op->inputs[1]) ? equalities : others)
        .push_back(clause);
  printer.show_all("Join Cond", equalities);
  printer.show_all("Join Filter", others);
  printer.show_all("Filter", node.op->filters);
  if (!output->analyze) return;

  const JobTotals& totals = state_.counters()[node.step].jobs;
  const ProbedIndex& index = totals.indexes.at(node.counter / 2 - 1);
  pg::call(ExplainPropertyUInteger, "Rows In", nullptr, totals.counted[node.counter - 2], output);
  pg::call(ExplainPropertyUInteger, "Rows Out", nullptr, totals.counted[node.counter - 1], output);
  pg::call(ExplainPropertyUInteger, "Table Rows", nullptr, index.rows, output);
  show_text("Table Index", index.is_dense != 0 ? "direct" : "hash", output);
}

void StepTree::show(Line line, List* ancestors, ExplainState* output) const {
  const LoweredNode& node = plan_.nodes[line.node];
  const PlannedDevice& device = state_.choice().device.value();
  ExpressionPrinter printer(plan_.operators, state_.spec().shadow_parameters, ancestors, output);
  printer.names_tables = list_length(output->rtable) > 1;
  std::string devices = device.id;
  for (const PlannedDevice& helper : state_.choice().helpers)
    devices += !node.relation && node.step == plan_.largest_scan() ? ", " + helper.id : "";
  show_text("Device", devices, output);
  if (output->verbose) show_text("Device Name", device.name, output);
  if (line.scalar != nullptr) {
    auto* result = pg::make_node<Param>(T_Param);
    result->paramkind = PARAM_EXEC;
    result->paramid = linitial_int(line.scalar->setParam);
    show_text("Returns", printer.print(&result->xpr), output);
  }

  if (node.op == nullptr && plan_.ends_with_sort()) {
    printer.show_order("Sort Key", plan_.order);
    if (output->analyze) show_merge(state_.counters()[node.step], output);
  } else if (node.op == nullptr) {
    printer.show_order("Top Key", plan_.order);
  } else if (node.op->as<ScanOperator>() != nullptr) {
    show_scan(line, printer, output);
  } else if (node.op->as<JoinOperator>() != nullptr) {
    show_join(node, printer, output);
  } else {
    std::vector<Expr*> keys;
    if (const auto* group = node.op->as<GroupOperator>())
      std::ranges::transform(group->keys, std::back_inserter(keys), &GroupKey::expression);
    printer.show_list("Group Key", keys);
    if (const auto* window = node.op->as<WindowOperator>()) show_window(*window, printer);
    if (const auto* host = node.op->as<HostOperator>()) show_host_task(*host, printer);
    printer.show_all("Filter", node.op->filters);
  }
  if (line.partition || !starts_step(node)) return;

  if (const uint64_t passes = state_.counters()[node.step].passes; passes > state_.runs())
    pg::call(ExplainPropertyUInteger, "Passes", nullptr,
             passes / std::max<uint64_t>(1, state_.runs()), output);
  if (output->analyze) show_tiers(state_.counters()[node.step].jobs.tiers, output);
  if (output->analyze && state_.counters()[node.step].jobs.is_reused)
    pg::call(ExplainPropertyBool, "Reused", true, output);
  if (output->analyze && plan_.steps[node.step].leaf == nullptr)
    pg::call(ExplainPropertyUInteger, "Rows Rechecked", nullptr,
             state_.counters()[node.step].rechecked, output);
  if (output->verbose)
    show_source(generate_kernel(plan_.program.steps[node.step].pipeline, shape_for(device)),
                output);
}

}  // namespace

void explain_plan(OffloadedPlan& plan, CustomScanState* node, List* ancestors,
                  ExplainState* output) {
  const pg::MemoryScope scope(node->ss.ps.state->es_query_cxt);
  plan.prepare();
  const PlanChoice& choice = plan.choice();
  if (output->costs && !choice.estimates.empty())
    show_text("Device Costs", choice.estimates, output);
  if (plan.fallback()) {
    show_text("Fallback", *plan.fallback(), output);
    plan.start_stock();
    node->custom_ps = node->ss.ps.subPlan = NIL;
    return;
  }

  auto* tree = pg::make_owned_by_context<StepTree>(plan);
  const LoweredPlan& lowered = *plan.plan();
  const size_t last = lowered.results.back().node;
  const char* name = pg::as<CustomScan>(node->ss.ps.plan)->methods->CustomName;
  List* children = NIL;
  if (std::string_view(name) == label_of(lowered, lowered.nodes[last].op).CustomName) {
    tree->show({last}, ancestors, output);
    children = tree->children_of(last, &node->ss.ps);
  } else {
    show_text("Device", choice.device->id, output);
    children = pg::to_list<PlanState>({tree->make_state({last}, &node->ss.ps)});
  }
  ExpressionPrinter printer(lowered.operators, plan.spec().shadow_parameters, ancestors, output);
  if (lowered.host_filter != nullptr) printer.show_all("Host Filter", {lowered.host_filter});
  if (lowered.nodes[last].op != nullptr) printer.show_order("Sort Key", lowered.order);
  node->ss.ps.subPlan = printer.subqueries_in(lowered.outputs, node->ss.ps.state);
  if (output->costs) show_text("Device Choice", choice.reason, output);
  for (const LoweredResult& result : lowered.results) {
    if (result.scalar != nullptr)
      children =
          pg::call(lappend, children,
                   tree->make_state({result.node, std::nullopt, result.scalar}, &node->ss.ps));
  }
  node->custom_ps = children;
}

}  // namespace offload
