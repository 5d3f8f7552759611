#include <set>

#include "codegen/shapes.h"

namespace offload {
namespace {

// Returns the last two arguments of UNPACK_MEMO.
std::string screen_arguments(const Memo& memo) {
  if (!memo.screen) return "false, ";
  return format_text(
      "true, screen_missing(&arguments[{0}], column{1}, values{1}, &missing, &budget)",
      *memo.screen, memo.column);
}

// Returns the code for the cells of selected row `i`. Integers are unpacked into arrays first,
// which leaves the loop over them free to vectorise.
std::string unpack(const KernelPlan& plan, const std::vector<NodeId>& inputs,
                   std::set<NodeId>& unpacked, SourceWriter& out) {
  std::string cells;
  for (const NodeId input : inputs) {
    const Operation& node = plan.graph[input];
    if (const Memo* memo = memo_of(plan.steps.memos, input)) {
      cells += format_text(", unpack_{}(values{}[i])", node.type == kBoolean ? "test" : "integer",
                           input);
      if (!unpacked.insert(input).second) continue;
      if (unpacked.insert(memo->column).second) {
        out.line("long values{}[BLOCK_ROWS];", memo->column);
        out.line("unpack_entries(column{0}, &rows, values{0});", memo->column);
      }
      out.line("long values{}[BLOCK_ROWS];", input);
      out.line("UNPACK_MEMO(memo{0}, compute{0}, column{1}, values{1}, rows, values{0}, {2});",
               input, memo->column, screen_arguments(*memo));
      continue;
    }
    if (node.type == kText || node.op == Op::WordAddress || node.op == Op::RowId) {
      cells += ", " + plan.cell_at(
                          input, "selected_row(&rows, i)",
                          format_text("entries{}[selected_position(&rows, i)]", node.place().join));
      continue;
    }
    const bool is_field = node.op == Op::Field;
    cells +=
        node.op == Op::Column
            ? format_text(", integer_cell_of(column{0}, values{0}[i])", input)
            : format_text(", {}(values{}[i])", is_field ? "integer_field" : "plain_word", input);
    if (!unpacked.insert(input).second) continue;
    out.line("long values{}[BLOCK_ROWS];", input);
    if (const std::optional<uint32_t> word = plan.source_word(input)) {
      out.line("unpack_source(source, {}, &rows, values{});", *word, input);
    } else if (is_field) {
      out.line(
          "unpack_fields(table{0}.rows + {1}, table{0}.header.words, entries{0}, &rows, "
          "values{2});",
          node.place().join, node.place().word, input);
    } else {
      out.line("unpack_integers(column{0}, &rows, values{0});", input);
    }
  }
  return cells;
}

void write_block_charge(int row_work, SourceWriter& out) {
  out.line("spend(&budget, (rows.count + OVERHEAD_ROWS) * {});", row_work);
}

void write_stage(const KernelPlan& plan, size_t index, const std::string& more_arguments,
                 SourceWriter& out) {
  const Stage& stage = plan.steps.stages[index];
  if (stage.is_ranges) {
    write_block_charge(stage.row_work, out);
    out.line("for (uint i = 0; i < BLOCK_ROWS; ++i) rows.verdicts[i] = KEEP;");
    for (const NodeId condition : stage.conditions) {
      const std::vector<NodeId>& inputs = plan.graph[condition].inputs;
      out.line("filter_by_range(column{}, &arguments[{}], &rows);", inputs[0],
               plan.graph[inputs[1]].number);
    }
    return out.line("narrow_selection(&rows);");
  }
  std::set<NodeId> unpacked;
  out.open("if (rows.count > 0)");
  write_block_charge(stage.row_work, out);
  const std::string cells = unpack(plan, plan.passed_inputs(stage), unpacked, out);
  if (stage.join) {
    out.open("if (is_first)");
    out.line("long keys[BLOCK_ROWS];");
    out.line("FOR_EACH_SELECTED(i, rows) rows.verdicts[i] = key{}(arguments, &budget{}, keys + i);",
             index + 1, cells);
    out.line("find_first_entries(table{0}, keys, &rows, entries{0});", *stage.join);
    out.close();
  }
  out.open("{}FOR_EACH_SELECTED(i, rows)", stage.is_float_chain  ? "WIDELY "
                                           : stage.is_arithmetic ? "IN_LANES "
                                                                 : "");
  out.line("rows.verdicts[i] = stage{}(arguments, &budget{}{});", index + 1, cells, more_arguments);
  out.close();
  out.line("narrow_selection(&rows);");
  out.close();
}

void write_sink(const KernelPlan& plan, SourceWriter& out) {
  const Pipeline& pipeline = plan.pipeline;
  std::set<NodeId> unpacked;
  std::vector<std::string> cells;
  out.open("if (rows.count > 0)");
  write_block_charge(plan.steps.sink_row_work, out);
  for (const SinkPart& part : plan.steps.sink_parts)
    cells.push_back(unpack(plan, part.inputs, unpacked, out));
  out.open("FOR_EACH_SINK_BATCH(from, rows)");
  if (cells.empty()) out.line("FOR_EACH_IN_BATCH(i, from, rows) rows.verdicts[i] = DROP;");
  for (size_t part = 0; part < cells.size(); ++part) {
    out.open("{}FOR_EACH_IN_BATCH(i, from, rows)",
             plan.steps.sink_parts[part].is_arithmetic ? "IN_LANES " : "");
    out.line("rows.verdicts[i] {} sink{}(arguments, &budget{}, words + (i - from), SINK_ROWS);",
             part == 0 ? "=" : "|=", part + 1, cells[part]);
    out.close();
  }
  if (!pipeline.groups) {
    out.line("append_batch(list, shape, words, &rows, from, output);");
  } else if (pipeline.groups->has_one_group()) {
    out.line("total_batch(shape, totals, words, &rows, from);");
  } else {
    out.line("group_batch(&own, list, shape, words, &rows, from, output);");
  }
  out.close();
  out.line("counted[{}] += count_dropped(&rows);", pipeline.sink_counter());
  out.line("narrow_selection(&rows);");
  out.close();
}

// A join that can fan out runs all that follows it in rounds, each with every row's next match.
void write_stages_from(const KernelPlan& plan, size_t index, SourceWriter& out) {
  if (index == plan.steps.stages.size()) {
    if (plan.pipeline.has_sink()) write_sink(plan, out);
    return;
  }
  const std::optional<uint32_t> number = plan.steps.stages[index].join;
  if (!number) {
    write_stage(plan, index, "", out);
    return write_stages_from(plan, index + 1, out);
  }
  const uint32_t join = *number;
  out.line("uint entries{}[BLOCK_ROWS];", join);
  out.line("selection matched{};", join);
  out.line("counted[{}] += rows.count;", 2 * join);
  if (const std::optional<NodeId> key = plan.steps.stages[index].filtered_key)
    out.line("filter_by_keys(table{}, column{}, counted + {}, &rows);", join, *key, 2 * join);
  out.open("for (bool is_first = true; rows.count > 0; is_first = false)");
  write_stage(plan, index,
              format_text(", table{0}, is_first, &entries{0}[selected_position(&rows, i)], "
                          "rows.verdicts[i]",
                          join),
              out);
  out.line("counted[{}] += rows.count;", 2 * join + 1);
  const bool has_rounds = may_fan_out(plan.pipeline.joins[join].kind);
  if (has_rounds)
    out.line("if (table{0}.header.fans_out) copy_selected(&rows, &matched{0});", join);
  write_stages_from(plan, index + 1, out);
  if (has_rounds)
    out.line("if (table{0}.header.fans_out) copy_selected(&matched{0}, &rows);", join);
  out.close();
}

void write_task(const KernelPlan& plan, std::string_view index, SourceWriter& out) {
  if (plan.pipeline.has_sink()) out.line("if (has_overflowed(output)) return;");
  out.open("if (start_task(output, {}))", index);
  out.line("const int whole_budget = output->item_budget;");
  out.line("int budget = whole_budget;");
  open_task(plan, index, out);
  out.line("selection rows;");
  out.open("for (uint first = work.begin; first < work.end && budget >= 0; first += BLOCK_ROWS)");
  out.line("select_block(&rows, first, work.end);");
  write_stages_from(plan, 0, out);
  out.line("emit_block_matches(&rows, work, output);");
  out.close();
  if (plan.counters() > 0) {
    out.line("FOR_EACH_WORD(at, 0, {}) atom_add(output->counted + at, (ulong)counted[at]);",
             plan.counters());
  }
  out.line("end_task(output, {}, whole_budget - budget, budget < 0 && work.end - work.begin > 1);",
           index);
  out.close();
}

}  // namespace

void write_cpu_kernel(const KernelPlan& plan, SourceWriter& out) {
  const std::string tables = for_each_join(plan, "JOIN_PARAMETERS");
  out.open("OUT_OF_LINE void run_group(const uint group, PIPELINE_PARAMETERS{})", tables);
  open_tables(plan, out);
  if (plan.pipeline.has_sink())
    out.line("ulong words[{} * SINK_ROWS];",
             std::max<size_t>(1, plan.pipeline.sink_words().size()));
  if (const std::optional<GroupSink>& sink = plan.pipeline.groups) {
    if (sink->has_one_group()) declare_totals(*sink, out);
    // There are only as many work-groups as tables.
    out.line("private_table own = open_private_table(tables, slots, group, shape);");
    out.open("for (uint next; (next = atomic_inc(&output->next_task)) < tasks;)");
    write_task(plan, "next", out);
    out.close();
    out.line("{};", sink->has_one_group() ? "append_group(list, shape, totals, 0, output)"
                                          : "empty_table(&own, list, shape, words, output)");
  } else {
    write_task(plan, "group", out);
  }
  out.close();
  out.blank();
  out.open("kernel void pipeline(PIPELINE_PARAMETERS{})", tables);
  out.line("run_group(WORK_GROUP, PIPELINE_ARGUMENTS{});", for_each_join(plan, "JOIN_ARGUMENTS"));
  out.close();
}

}  // namespace offload
