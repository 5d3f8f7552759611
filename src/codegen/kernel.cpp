#include "codegen/kernel.h"

#include <algorithm>

#include "codegen/row_code.h"
#include "codegen/shared_calls.h"
#include "codegen/source_writer.h"
#include "codegen/stages.h"

namespace offload {
namespace {

class KernelWriter {
 public:
  explicit KernelWriter(const Pipeline& pipeline)
      : graph_(pipeline.graph),
        sink_(pipeline.sink ? &*pipeline.sink : nullptr),
        plan_(plan_stages(pipeline)) {}

  std::string write(KernelShape shape) {
    write_shared_functions(graph_, out_);
    for (const TextTest& test : plan_.tests) write_test(test);
    for (size_t index = 0; index < plan_.stages.size(); ++index) write_stage(index);
    if (sink_ != nullptr) write_sink();
    out_.open("kernel void pipeline(PIPELINE_PARAMETERS)");
    if (sink_ != nullptr) open_groups(shape);
    if (shape == KernelShape::Gpu) {
      write_gpu_task();
    } else if (sink_ == nullptr) {
      write_cpu_task("get_group_id(0)");
    } else {
      // There are only as many work-groups as replicas of the table.
      out_.open("for (uint next; (next = atomic_inc(output + OUTPUT_NEXT_TASK)) < tasks;)");
      write_cpu_task("next");
      out_.close();
    }
    if (sink_ != nullptr && sink_->has_one_group()) out_.line("add_to_group(own, shape, totals);");
    out_.close();
    return out_.text();
  }

 private:
  [[nodiscard]] const TextTest* find_test(NodeId id) const {
    const auto found = std::find_if(plan_.tests.begin(), plan_.tests.end(),
                                    [&](const TextTest& test) { return test.node == id; });
    return found == plan_.tests.end() ? nullptr : &*found;
  }

  [[nodiscard]] const char* layout(NodeId column) const {
    return graph_.type(column) == kText ? "text" : "integer";
  }

  void write_test(const TextTest& test) {
    out_.open("INLINE uchar test{}(ARGUMENTS, const text_cell c{})", test.node, test.column);
    RowCode code(graph_, out_);
    code.bind(test.column, format_text("c{}", test.column));
    const Operand& result = code.evaluate(test.node);
    out_.line("return pack_test({}, {}, {});", result.value, result.null, result.unsure);
    out_.close();
    out_.blank();
  }

  std::string bind_inputs(RowCode& code, const std::vector<NodeId>& inputs) const {
    std::string parameters = "ARGUMENTS";
    for (const NodeId input : inputs) {
      parameters += format_text(", const {}_cell c{}",
                                find_test(input) != nullptr ? "test" : layout(input), input);
      code.bind(input, format_text("c{}", input));
    }
    return parameters;
  }

  void write_sink() {
    RowCode code(graph_, out_);
    out_.open("INLINE uchar sink({}, ulong* words)", bind_inputs(code, plan_.sink_inputs));
    out_.line("bool unsure = false;");
    const std::vector<NodeId> words = sink_->words();
    for (size_t index = 0; index < words.size(); ++index) {
      const Operand& word = code.evaluate(words[index]);
      out_.line("words[{}] = {};", index, word.value);
      if (word.unsure != "false") out_.line("unsure |= {};", word.unsure);
    }
    out_.line("return unsure ? RECHECK : KEEP;");
    out_.close();
    out_.blank();
  }

  void open_groups(KernelShape shape) {
    const GroupShape ends = sink_->shape();
    out_.line("const group_shape shape = {{{}, {}, {}, {}}};", ends.keys, ends.sums, ends.maxima,
              ends.words);
    out_.line("const group_table own = open_replica(groups, slots, replicas, {}, shape.words, {});",
              shape == KernelShape::Gpu ? "get_global_id(0) % replicas" : "get_group_id(0)",
              shape == KernelShape::Gpu);
    out_.line("ulong words[{}];", ends.words);
    if (sink_->has_one_group()) out_.line("ulong totals[{}] = {{KEY_MASK}};", ends.words);
  }

  [[nodiscard]] std::string sink_call(const std::string& cells) const {
    return format_text(
        "{}, words, sink(arguments{}, words))",
        sink_->has_one_group() ? "total_row(shape, totals" : "group_row(own, shape, output", cells);
  }

  void write_stage(size_t index) {
    const Stage& stage = plan_.stages[index];
    RowCode code(graph_, out_);
    out_.open("INLINE uchar stage{}({})", index + 1, bind_inputs(code, stage.inputs));
    out_.line("outcome so_far = all_true();");
    for (const NodeId condition : stage.conditions) {
      const Operand& result = code.evaluate(condition);
      out_.line("so_far = and_then(so_far, {}, {}, {});", result.value, result.null, result.unsure);
    }
    out_.line("return verdict_of(so_far);");
    out_.close();
    out_.blank();
  }

  void begin_task(std::string_view index) {
    out_.line("BEGIN_TASK({});", index);
    for (const NodeId column : plan_.columns) {
      out_.line("const {0}_column column{1} = open_{0}_column(CHUNK({2}));", layout(column), column,
                graph_[column].number);
    }
  }

  void write_memos(const char* address_space) {
    for (const TextTest& test : plan_.tests) {
      out_.line("{} uchar memo{}[MAX_DICTIONARY_ENTRIES];", address_space, test.node);
      out_.line("FILL_MEMO(memo{0}, test{0}, column{1});", test.node, test.column);
    }
  }

  // The cell of `input` at `row`, read straight from its column.
  [[nodiscard]] std::string cell_at(NodeId input, std::string_view row) const {
    if (const TextTest* test = find_test(input)) {
      return format_text("unpack_test(TEST_AT(memo{0}, test{0}, column{1}, {2}))", input,
                         test->column, row);
    }
    return format_text("{}_at(column{}, {})", layout(input), input, row);
  }

  [[nodiscard]] std::string gpu_cells(const std::vector<NodeId>& inputs) const {
    std::string cells;
    for (const NodeId input : inputs) cells += ", " + cell_at(input, "row");
    return cells;
  }

  void write_gpu_task() {
    begin_task("get_group_id(0)");
    out_.line("local match_bits matches;");
    out_.line("clear_matches(&matches);");
    write_memos("local");
    out_.line("barrier(CLK_LOCAL_MEM_FENCE);");
    out_.open(
        "for (uint row = work.begin + get_local_id(0); row < work.end; row += get_local_size(0))");
    out_.line("uchar verdict = KEEP;");
    for (size_t index = 0; index < plan_.stages.size(); ++index) {
      out_.line("if (verdict == KEEP) verdict = stage{}(arguments{});", index + 1,
                gpu_cells(plan_.stages[index].inputs));
    }
    if (sink_ != nullptr)
      out_.line("if (verdict == KEEP) verdict = {};", sink_call(gpu_cells(plan_.sink_inputs)));
    out_.line("mark_match(&matches, row - work.begin, verdict);");
    out_.close();
    out_.line("barrier(CLK_LOCAL_MEM_FENCE);");
    out_.line("emit_task_matches(&matches, work, output);");
  }

  void write_cpu_task(std::string_view task) {
    begin_task(task);
    write_memos("private");
    out_.line("selection rows;");
    out_.open("for (uint first = work.begin; first < work.end; first += BLOCK_ROWS)");
    out_.line("select_block(&rows, first, work.end);");
    for (size_t index = 0; index < plan_.stages.size(); ++index) {
      write_cpu_stage(plan_.stages[index], [&](const std::string& cells) {
        return format_text("stage{}(arguments{})", index + 1, cells);
      });
    }
    if (sink_ != nullptr)
      write_cpu_stage({.inputs = plan_.sink_inputs},
                      [&](const std::string& cells) { return sink_call(cells); });
    out_.line("emit_block_matches(&rows, work, output);");
    out_.close();
  }

  // Integers are unpacked into arrays first, which leaves the stage's loop free to vectorise.
  void write_cpu_stage(const Stage& stage, const auto& verdict_of) {
    out_.open("if (rows.count > 0)");
    std::string cells;
    for (const NodeId input : stage.inputs) {
      if (find_test(input) != nullptr || graph_.type(input) == kText) {
        cells += ", " + cell_at(input, "selected_row(&rows, i)");
        continue;
      }
      out_.line("long values{}[BLOCK_ROWS];", input);
      out_.line("unpack_integers(column{0}, &rows, values{0});", input);
      cells += format_text(", integer_cell_of(column{0}, values{0}[i])", input);
    }
    out_.open("{}FOR_EACH_SELECTED(i, rows)", stage.is_float_chain ? "WIDELY " : "");
    out_.line("rows.verdicts[i] = {};", verdict_of(cells));
    out_.close();
    out_.line("narrow_selection(&rows);");
    out_.close();
  }

  const Graph& graph_;
  const GroupSink* sink_;
  StagePlan plan_;
  SourceWriter out_;
};

}  // namespace

std::string generate_kernel(const Pipeline& pipeline, KernelShape shape) {
  return KernelWriter(pipeline).write(shape);
}

}  // namespace offload
