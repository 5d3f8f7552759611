#include "codegen/row_functions.h"

#include <algorithm>

#include "codegen/row_code.h"
#include "codegen/shared_calls.h"
#include "codegen/work.h"

namespace offload {
namespace {

std::string bind_inputs(const KernelPlan& plan, RowCode& code, const std::vector<NodeId>& inputs) {
  std::string parameters = "ARGUMENTS, int* budget";
  for (const NodeId input : inputs) {
    parameters +=
        format_text(", const {}_cell c{}",
                    plan.graph.type(input) == kBoolean ? "test" : plan.layout(input), input);
    code.bind(input, format_text("c{}", input));
  }
  return parameters;
}

void write_memo_function(const KernelPlan& plan, const Memo& memo, SourceWriter& out) {
  out.open("ROW_FUNCTION long compute{}(ARGUMENTS, int* budget, const text_cell c{})", memo.node,
           memo.column);
  RowCode code(plan.graph, plan.pipeline.settled, out);
  out.line("spend(budget, {});", row_work(plan.graph, {memo.node}, {}));
  code.bind(memo.column, format_text("c{}", memo.column));
  const Operand& result = code.evaluate(memo.node);
  out.line("return pack_{}({}, {}, {});",
           plan.graph.type(memo.node) == kBoolean ? "test" : "integer", result.value, result.null,
           result.unsure);
  out.close();
}

void write_conditions(RowCode& code, const std::vector<NodeId>& conditions, SourceWriter& out) {
  out.line("outcome so_far = all_true();");
  for (const NodeId condition : conditions) {
    const Operand& result = code.evaluate(condition);
    out.line("so_far = and_then(so_far, {}, {}, {});", result.value, result.null, result.unsure);
  }
}

void write_filter(const KernelPlan& plan, size_t index, SourceWriter& out) {
  const Stage& stage = plan.steps.stages[index];
  RowCode code(plan.graph, plan.pipeline.settled, out);
  out.open("ROW_FUNCTION uchar stage{}({})", index + 1, bind_inputs(plan, code, stage.inputs));
  write_conditions(code, stage.conditions, out);
  out.line("return verdict_of(so_far);");
  out.close();
}

const char* goes_on_if(JoinKind kind) {
  if (kind == JoinKind::Anti) return "found == 0";
  return keeps_unmatched(kind) ? "(found != 0) | is_first" : "found != 0";
}

void write_key(const KernelPlan& plan, size_t index, const Join& join, SourceWriter& out) {
  RowCode code(plan.graph, plan.pipeline.settled, out);
  out.open("ROW_FUNCTION uchar key{}({}, long* key)", index + 1,
           bind_inputs(plan, code, plan.passed_inputs(plan.steps.stages[index])));
  const Operand key = code.evaluate(join.key);
  out.line("*key = {};", key.value);
  out.line("return {} ? RECHECK : {} ? DROP : KEEP;", key.unsure, key.null);
  out.close();
  out.blank();
}

void write_probe(const KernelPlan& plan, size_t index, uint32_t number, SourceWriter& out) {
  const Stage& stage = plan.steps.stages[index];
  const Join& join = plan.pipeline.joins[number];
  const std::vector<NodeId> passed = plan.passed_inputs(stage);
  const bool is_found_ahead = plan.shape == KernelShape::Cpu;
  if (is_found_ahead) write_key(plan, index, join, out);
  RowCode code(plan.graph, plan.pipeline.settled, out);
  out.open(
      "ROW_FUNCTION uchar stage{}({}, const join_table table{}, const bool is_first, uint* "
      "entry{})",
      index + 1, bind_inputs(plan, code, passed), number,
      is_found_ahead ? ", const uchar key" : "");
  std::string first = "*entry";
  std::string is_unsure = "is_first && key == RECHECK";
  if (!is_found_ahead) {
    const Operand key = code.evaluate(join.key);
    first =
        format_text("first_entry(table{}, {}, {} | {})", number, key.value, key.null, key.unsure);
    is_unsure = key.unsure;
  }
  out.line("if (!is_first && *budget < 0) return RECHECK;");
  out.line("uint found = is_first ? {} : next_entry(table{}, *entry);", first, number);
  const bool is_single = join.kind == JoinKind::Single;
  if (is_single) out.line("uint only = 0;");
  if (!stage.conditions.empty() || is_single) {
    out.open("for (; found != 0; found = next_entry(table{}, found))", number);
    for (const NodeId input : stage.inputs) {
      if (std::ranges::count(passed, input) != 0) continue;
      out.line("const {}_cell c{} = {};", plan.layout(input), input,
               plan.cell_at(input, "", "found"));
      code.bind(input, format_text("c{}", input));
    }
    write_conditions(code, stage.conditions, out);
    if (is_single) {
      out.line("if (so_far.keep && only != 0) return RECHECK;");
      out.line("if (so_far.keep) only = found;");
    } else {
      out.line("if (so_far.keep) break;");
    }
    out.line("if (so_far.recheck || !spend(budget, {})) return RECHECK;", stage.row_work);
    out.close();
  }
  out.line("*entry = {};", is_single ? "only" : "found");
  out.line("return {} ? RECHECK : {};", is_unsure, goes_on_if(join.kind));
  out.close();
}

void write_sink_part(const KernelPlan& plan, size_t index, SourceWriter& out) {
  const SinkPart& part = plan.steps.sink_parts[index];
  RowCode code(plan.graph, plan.pipeline.settled, out);
  out.open("ROW_FUNCTION uchar sink{}({}, ulong* words, const size_t stride)", index + 1,
           bind_inputs(plan, code, part.inputs));
  out.line("FLAG unsure = false;");
  const std::vector<NodeId> words = plan.pipeline.sink_words();
  for (const size_t position : part.positions) {
    const Operand& word = code.evaluate(words[position]);
    out.line("words[{} * stride] = {};", position, word.value);
    if (word.unsure != "false") out.line("unsure |= {};", word.unsure);
  }
  out.line("return unsure ? RECHECK : DROP;");
  out.close();
}

}  // namespace

const char* KernelPlan::layout(NodeId column) const {
  return graph.type(column) == kText ? "text" : "integer";
}

std::vector<NodeId> KernelPlan::passed_inputs(const Stage& stage) const {
  std::vector<NodeId> inputs = stage.inputs;
  std::erase_if(inputs, [&](NodeId id) {
    return graph[id].op == Op::Field && graph[id].place().join == stage.join;
  });
  return inputs;
}

std::string KernelPlan::cell_at(NodeId input, std::string_view row, std::string_view entry) const {
  if (const Memo* memo = memo_of(steps.memos, input)) {
    const std::string cell = cell_at(memo->column, row, entry);
    return format_text("unpack_test(TEST_AT(memo{0}, compute{0}, column{1}, {2}, {3}))", input,
                       memo->column, row,
                       memo->screen ? format_text("screened({}, marks{})", cell, input) : cell);
  }
  if (graph[input].op == Op::Column)
    return format_text("{}_at(column{}, {})", layout(input), input, row);
  if (graph[input].op == Op::RowId) return format_text("row_id_at(work, {})", row);

  const std::optional<uint32_t> in_source = source_word(input);
  const auto [join, word] = graph[input].place();
  const std::string place = in_source ? format_text("source, {}, {}", row, *in_source)
                                      : format_text("table{}, {}, {}", join, entry, word);
  if (graph[input].op == Op::WordAddress) return format_text("word_address({})", place);
  if (graph[input].op == Op::Word) return format_text("plain_word(field_at({}))", place);
  return graph.type(input) == kText ? format_text("text_field_at({})", place)
                                    : format_text("integer_field(field_at({}))", place);
}

std::optional<uint32_t> KernelPlan::source_word(NodeId input) const {
  const Operation& node = graph[input];
  if (node.op == Op::Field && node.place().join == kSource) return node.place().word;
  if (node.op != Op::Word && node.op != Op::WordAddress) return std::nullopt;
  return pipeline.source.position_of(node.group_word());
}

void write_row_functions(const KernelPlan& plan, SourceWriter& out) {
  write_shared_functions(plan.graph, out);
  for (const Memo& memo : plan.steps.memos) {
    write_memo_function(plan, memo, out);
    out.blank();
  }
  for (size_t index = 0; index < plan.steps.stages.size(); ++index) {
    if (const std::optional<uint32_t> join = plan.steps.stages[index].join) {
      write_probe(plan, index, *join, out);
    } else {
      write_filter(plan, index, out);
    }
    out.blank();
  }
  for (size_t index = 0; index < plan.steps.sink_parts.size(); ++index) {
    write_sink_part(plan, index, out);
    out.blank();
  }
}

std::string for_each_join(const KernelPlan& plan, std::string_view macro) {
  std::string list;
  for (size_t join = 0; join < plan.pipeline.joins.size(); ++join)
    list += format_text(", {}({})", macro, join);
  return list;
}

void open_tables(const KernelPlan& plan, SourceWriter& out) {
  const Pipeline& pipeline = plan.pipeline;
  for (size_t join = 0; join < pipeline.joins.size(); ++join)
    out.line("const join_table table{0} = OPEN_JOIN({0});", join);
  if (!pipeline.reads_table())
    out.line("const join_table source = OPEN_SOURCE({});", pipeline.source.words);
  if (pipeline.has_sink()) out.line("const row_list list = {{target, heap, capacity, heap_size}};");
  if (pipeline.groups) {
    const GroupShape ends = pipeline.groups->shape();
    const auto [low, high] = halves_of(pipeline.groups->texts);
    out.line("const group_shape shape = {{{}, {}, {}, {{{}UL, {}UL}}}};", ends.keys, ends.sums,
             ends.words, low, high);
  } else if (pipeline.rows) {
    const auto [low, high] = halves_of(pipeline.rows->texts);
    out.line("const row_shape shape = {{{}, {{{}UL, {}UL}}}};", pipeline.rows->words.size(), low,
             high);
  }
}

void declare_totals(const GroupSink& groups, SourceWriter& out) {
  out.line("ulong totals[{}] = {{KEY_MASK}};", groups.shape().words);
}

void open_task(const KernelPlan& plan, std::string_view index, SourceWriter& out) {
  const bool is_shared = plan.shape == KernelShape::Gpu;
  out.line("BEGIN_TASK({});", index);
  for (const NodeId column : plan.steps.columns) {
    out.line("const {0}_column column{1} = open_{0}_column(CHUNK({2}));", plan.layout(column),
             column, plan.graph[column].number);
  }
  for (const Memo& memo : plan.steps.memos) {
    out.line("{} memo{}[{}];", is_shared ? "local uint" : "long", memo.node,
             is_shared ? "MEMO_WORDS" : "MEMO_ENTRIES");
    if (is_shared) out.line("FILL_MEMO(memo{0}, compute{0}, column{1});", memo.node, memo.column);
    if (!is_shared) out.line("clear_memo(memo{}, column{});", memo.node, memo.column);
  }
  if (plan.counters() > 0) out.line("uint counted[{}] = {{0}};", plan.counters());
}

}  // namespace offload
