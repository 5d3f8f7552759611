#include <bit>

#include "codegen/shapes.h"

namespace offload {
namespace {

constexpr const char* kBarrier = "barrier(CLK_LOCAL_MEM_FENCE);";

// Of the 32 kB of local memory that OpenCL promises, the matches and each memo take 2 kB.
size_t free_local_bytes(const KernelPlan& plan) { return (29 - 2 * plan.steps.memos.size()) << 10; }

size_t local_groups(const KernelPlan& plan, GroupShape shape) {
  return std::bit_floor(std::min<size_t>(shape.keys == 1 ? 32 : SIZE_MAX,
                                         free_local_bytes(plan) / sizeof(uint64_t) / shape.words));
}

// Without GROUP BY, a work-item adds rows up in registers, if those can hold two rows. Totals that
// spill are far slower than a table in local memory.
bool keeps_own_totals(const std::optional<GroupSink>& groups) {
  constexpr size_t kMostWords = 32;
  return groups && groups->has_one_group() && groups->shape().words <= kMostWords;
}

// Returns the position of the first join's stage, if it has a filter and only arithmetic before it.
std::optional<size_t> filtered_probe(const KernelPlan& plan) {
  const std::vector<Stage>& stages = plan.steps.stages;
  const auto probe = std::ranges::find_if_not(stages, &Stage::is_arithmetic);
  if (probe == stages.end() || !probe->filtered_key) return std::nullopt;
  return probe - stages.begin();
}

// Returns the stages that make the shortlist. It runs them twice, so they must be cheap.
std::span<const Stage> listing_stages(const KernelPlan& plan) {
  const std::span stages(plan.steps.stages);
  const auto is_cheap = [](const Stage& stage) { return stage.is_ranges || stage.compares_texts; };
  return stages.first(
      filtered_probe(plan).value_or(std::ranges::find_if_not(stages, is_cheap) - stages.begin()));
}

// Something must follow a shortlist's tests. It gets the local memory that the groups leave.
size_t shortlist_rows(const KernelPlan& plan) {
  constexpr size_t kLeastRows = 1024;
  constexpr size_t kMostRows = 4096;
  const std::optional<GroupSink>& groups = plan.pipeline.groups;
  const auto reads_nothing = [](const SinkPart& part) { return part.inputs.empty(); };
  const size_t tested = listing_stages(plan).size();
  const bool saves_work =
      tested != 0 && (tested < plan.steps.stages.size() ||
                      !std::ranges::all_of(plan.steps.sink_parts, reads_nothing));
  if (!saves_work && !filtered_probe(plan)) return 0;
  size_t bytes = free_local_bytes(plan);
  if (groups)
    bytes -= local_groups(plan, groups->shape()) * groups->shape().words * sizeof(uint64_t);
  const size_t rows = std::min(kMostRows, bytes / sizeof(uint16_t));
  return rows < kLeastRows ? 0 : rows;
}

std::string cells_of(const KernelPlan& plan, const std::vector<NodeId>& inputs) {
  std::string cells;
  for (const NodeId input : inputs)
    cells +=
        ", " + plan.cell_at(input, "row", format_text("entry{}", plan.graph[input].place().join));
  return cells;
}

bool is_listed_by(const KernelPlan& plan, const Memo& memo) {
  return std::ranges::any_of(listing_stages(plan),
                             [&](const Stage& stage) { return stage.reads(memo); });
}

void write_shortlist(const KernelPlan& plan, SourceWriter& out) {
  const std::vector<Stage>& stages = plan.steps.stages;
  const std::optional<size_t> probe = filtered_probe(plan);
  std::string tests = "so_far = KEEP";
  for (size_t index = 0; index < listing_stages(plan).size(); ++index)
    tests += format_text(", so_far = so_far != KEEP ? so_far : stage{}(arguments, &budget{})",
                         index + 1, cells_of(plan, stages[index].inputs));
  if (probe)
    tests += format_text(", so_far = so_far != KEEP || may_match(table0{}) ? so_far : UNMATCHED",
                         cells_of(plan, {stages[*probe].filtered_key.value()}));
  // Tests of text have loops, and so gain nothing from a batch.
  constexpr int kBatchRows = 4;
  const bool reads_text = std::ranges::any_of(listing_stages(plan), &Stage::compares_texts) ||
                          std::ranges::any_of(plan.steps.memos, [&](const Memo& memo) {
                            return is_listed_by(plan, memo);
                          });
  out.line("uint unmatched = 0;");
  out.line("MAKE_SHORTLIST(rows, listed, positions, unmatched, {}, ({}))",
           reads_text ? 1 : kBatchRows, tests);
  if (probe) out.line("counted[0] += unmatched;");
}

// Writes the screens that the shortlist needs, or else the others.
void write_screens(const KernelPlan& plan, bool for_shortlist, SourceWriter& out) {
  for (const Memo& memo : plan.steps.memos) {
    if (!memo.screen || is_listed_by(plan, memo) != for_shortlist) continue;
    out.line(
        "const text_marks marks{0} = mark_needles(memo{0}, &arguments[{1}], column{2}, work, rows, "
        "&budget);",
        memo.node, *memo.screen, memo.column);
    out.line("{}", kBarrier);
  }
}

void write_row_charge(const KernelPlan& plan, int row_work, SourceWriter& out) {
  if (plan.steps.is_metered) out.line("if (verdict == KEEP) spend(&budget, {});", row_work);
}

void write_row_sink(const KernelPlan& plan, SourceWriter& out) {
  write_row_charge(plan, plan.steps.sink_row_work, out);
  out.open("if (verdict == KEEP)");
  out.line("verdict = DROP;");
  for (size_t part = 0; part < plan.steps.sink_parts.size(); ++part)
    out.line("verdict |= sink{}(arguments, &budget{}, words, 1);", part + 1,
             cells_of(plan, plan.steps.sink_parts[part].inputs));
  out.line("counted[{}] += verdict == DROP;", plan.pipeline.sink_counter());
  const std::optional<GroupSink>& groups = plan.pipeline.groups;
  out.line("if (verdict == DROP) {};", !groups ? "buffer_row(buffer, list, words, output)"
                                       : keeps_own_totals(groups)
                                           ? "total_row(shape, totals, words)"
                                           : "group_row(nearby, outlet, shape, words, output)");
  out.close();
}

// A join runs all that follows it once for each match.
void write_row_stages(const KernelPlan& plan, size_t index, SourceWriter& out) {
  if (index == plan.steps.stages.size()) {
    if (plan.pipeline.has_sink()) write_row_sink(plan, out);
    return;
  }
  const Stage& stage = plan.steps.stages[index];
  const std::string cells = cells_of(plan, plan.passed_inputs(stage));
  if (!stage.join) {
    write_row_charge(plan, stage.row_work, out);
    out.line("if (verdict == KEEP) verdict = stage{}(arguments, &budget{});", index + 1, cells);
    return write_row_stages(plan, index + 1, out);
  }
  const uint32_t join = *stage.join;
  out.line("uint entry{} = 0;", join);
  out.line("counted[{}] += verdict == KEEP;", 2 * join);
  out.open("for (bool is_first = true; verdict == KEEP; is_first = false)");
  write_row_charge(plan, stage.row_work, out);
  out.line("verdict = stage{0}(arguments, &budget{1}, table{2}, is_first, &entry{2});", index + 1,
           cells, join);
  out.line("if (verdict != KEEP) break;");
  out.line("++counted[{}];", 2 * join + 1);
  write_row_stages(plan, index + 1, out);
  if (may_fan_out(plan.pipeline.joins[join].kind))
    out.line("if (verdict == DROP && table{}.header.fans_out) verdict = KEEP;", join);
  out.close();
}

bool has_row_buffer(const Pipeline& pipeline) {
  return pipeline.groups ? !pipeline.groups->has_one_group() : pipeline.has_sink();
}

// The table of groups and the row buffer share one array.
void open_sink(const KernelPlan& plan, SourceWriter& out) {
  const std::optional<GroupSink>& groups = plan.pipeline.groups;
  const size_t entries = groups ? local_groups(plan, groups->shape()) : 0;
  const size_t table_words = groups ? entries * groups->shape().words : 0;
  const bool has_buffer = has_row_buffer(plan.pipeline);
  const size_t words =
      !has_buffer
          ? table_words
          : (free_local_bytes(plan) - shortlist_rows(plan) * sizeof(uint16_t)) / sizeof(uint64_t);
  out.line("ulong words[{}];", std::max<size_t>(1, plan.pipeline.sink_words().size()));
  out.line("local ulong sink_memory[{}];", words);
  if (has_buffer) out.line("local buffer_counts buffered;");
  if (!groups) {
    out.line("const row_buffer buffer = open_row_buffer(sink_memory, {}, &buffered, shape);",
             words);
    return;
  }
  out.line("const uint entries = {};", has_buffer
                                           ? format_text("table_entries({}, shape, slots)", entries)
                                           : std::to_string(entries));
  out.line("const local_table nearby = open_local_table(sink_memory, entries, shape, slots);");
  out.line("const row_buffer buffer = {};",
           has_buffer
               ? format_text("open_group_buffer(sink_memory, {}, entries, &buffered, shape)", words)
               : "{0}");
  out.line("OPEN_OUTLET(outlet, buffer);");
  if (keeps_own_totals(groups)) declare_totals(*groups, out);
}

void write_rows(const KernelPlan& plan, SourceWriter& out) {
  const bool has_rounds = has_row_buffer(plan.pipeline);
  if (has_rounds) {
    out.open("for (uint from = 0, round = next_round(buffer, 0, 0); from < rows.count;)");
    out.line("const uint to = min(rows.count, from + round);");
  } else {
    out.line("const uint from = 0, to = rows.count;");
  }
  out.open("for (uint index = from + get_local_id(0); index < to; index += get_local_size(0))");
  out.line("const uint row = listed_row(rows, work, index);");
  out.line("uchar verdict = KEEP;");
  write_row_stages(plan, 0, out);
  out.line("mark_match(&matches, row - work.begin, verdict);");
  // A work-item's first row always gets a verdict, since its task may have no others.
  if (plan.steps.is_metered) out.line("if (budget < 0) break;");
  out.close();
  if (!has_rounds) return;
  out.line("round = next_round(buffer, to - from, flush_row_buffer(buffer, list, output));");
  out.line("from = to;");
  out.close();
}

}  // namespace

void write_gpu_kernel(const KernelPlan& plan, SourceWriter& out) {
  const Pipeline& pipeline = plan.pipeline;
  const size_t counts = plan.counters();
  out.open("kernel void pipeline(PIPELINE_PARAMETERS{})", for_each_join(plan, "JOIN_PARAMETERS"));
  open_tables(plan, out);
  const bool is_metered = plan.steps.is_metered;
  if (is_metered) {
    out.line("local shared_budget task_budget;");
    out.line("start_shared_task(&task_budget, output);");
    out.line("{}", kBarrier);
  }
  out.line("int budget = {};", is_metered ? "task_budget.budget" : "0");
  open_task(plan, "WORK_GROUP", out);
  out.line("local match_bits matches;");
  out.line("clear_matches(&matches);");
  if (pipeline.has_sink()) open_sink(plan, out);
  // Another work-group may overflow at any time, and the work-items must agree on the rounds.
  out.line("local uint task_end;");
  out.line("if (get_local_id(0) == 0) task_end = {}work.end;",
           pipeline.has_sink() ? "has_overflowed(output) ? 0 : " : "");
  const size_t listed = shortlist_rows(plan);
  if (listed > 0) {
    out.line("local ushort positions[{}];", listed);
    out.line("local shortlist_counts listed;");
    out.line("if (get_local_id(0) == 0) listed.sampled = listed.count = 0;");
  }
  out.line("{}", kBarrier);

  out.line("const uint end = {}task_end;", is_metered ? "task_budget.budget < 0 ? 0 : " : "");
  out.line("shortlist rows = all_rows(work, end);");
  write_screens(plan, true, out);
  if (listed > 0) write_shortlist(plan, out);
  write_screens(plan, false, out);
  write_rows(plan, out);
  if (is_metered) out.line("add_spending(&task_budget, budget);");
  if (keeps_own_totals(pipeline.groups))
    out.line("group_row(nearby, outlet, shape, totals, output);");
  if (counts > 0)
    out.line("FOR_EACH_WORD(at, 0, {}) count_rows(&matches, at, counted[at]);", counts);
  out.line("{}", kBarrier);

  if (pipeline.groups) out.line("flush_local_table(nearby, outlet, shape, words, output);");
  if (pipeline.groups && has_row_buffer(pipeline))
    out.line("flush_row_buffer(buffer, list, output);");
  if (counts > 0) out.line("emit_counts(&matches, output);");
  out.line("emit_task_matches(&matches, work, output);");
  if (is_metered) out.line("end_shared_task(&task_budget, work, output);");
  out.close();
}

}  // namespace offload
