#include "codegen/bytecode.h"

#include <algorithm>

#include "codegen/assembler.h"

namespace offload {
namespace {

// The stages' work is that of fused code.
constexpr int kInterpretedWorkFactor = 4;

// The instructions follow the stages, and a GPU cannot read them unless they are aligned.
static_assert(sizeof(kernel::bytecode_stage) % alignof(kernel::instruction) == 0);

class BytecodeWriter {
 public:
  BytecodeWriter(const Pipeline& pipeline, KernelShape shape)
      : pipeline_(pipeline), plan_(plan_stages(pipeline, shape)) {
    if (shape == KernelShape::Gpu) plan_.memos.clear();
  }

  std::optional<Bytecode> write() {
    std::vector<kernel::bytecode_stage> stages;
    stages.reserve(plan_.stages.size());
    for (const Stage& stage : plan_.stages) stages.push_back(write_stage(stage));
    const kernel::bytecode_header header = write_header();
    if (!fits_) return std::nullopt;
    Bytecode bytes;
    for (const auto part : {std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(stages)),
                            std::as_bytes(std::span(code_))})
      bytes.insert(bytes.end(), part.begin(), part.end());
    return bytes;
  }

 private:
  // Returns where the code starts.
  uint32_t write_code(const std::vector<NodeId>& nodes, kernel::opcode use) {
    std::vector<Root> roots;
    roots.reserve(nodes.size());
    for (const NodeId node : nodes) roots.push_back({node, use, std::ssize(roots)});
    const uint32_t start = code_.size();
    const auto more = assemble(pipeline_, plan_.memos, roots);
    if (more) code_.insert(code_.end(), more->begin(), more->end());
    fits_ = fits_ && more;
    return start;
  }

  uint32_t write_ranges(const std::vector<NodeId>& conditions) {
    const uint32_t start = code_.size();
    for (const NodeId condition : conditions) {
      const std::vector<NodeId>& inputs = pipeline_.graph[condition].inputs;
      code_.push_back({pipeline_.graph[inputs[0]].number, kernel::OP_CONDITION,
                       static_cast<uint16_t>(pipeline_.graph[inputs[1]].number)});
    }
    code_.push_back({.op = kernel::OP_END});
    return start;
  }

  kernel::bytecode_stage write_stage(const Stage& stage) {
    if (stage.is_ranges)
      return {kernel::STAGE_RANGES, write_ranges(stage.conditions), stage.row_work};
    kernel::bytecode_stage written{kernel::STAGE_FILTER,
                                   write_code(stage.conditions, kernel::OP_CONDITION),
                                   kInterpretedWorkFactor * stage.row_work};
    if (!stage.join) return written;
    const Join& join = pipeline_.joins[*stage.join];
    written.kind = kernel::STAGE_PROBE;
    written.join = *stage.join;
    written.key = write_code({join.key}, kernel::OP_KEY);
    written.filtered_key = stage.filtered_key ? pipeline_.graph[*stage.filtered_key].number : -1;
    written.keeps_unmatched = keeps_unmatched(join.kind) ? 1 : 0;
    written.drops_matched = join.kind == JoinKind::Anti ? 1 : 0;
    written.is_single = join.kind == JoinKind::Single ? 1 : 0;
    written.may_fan_out = may_fan_out(join.kind) ? 1 : 0;
    return written;
  }

  kernel::bytecode_header write_header() {
    kernel::bytecode_header header{
        .stages = static_cast<uint32_t>(plan_.stages.size()),
        .joins = static_cast<uint32_t>(pipeline_.joins.size()),
        .source_words = pipeline_.source.words,
        .sink_code = write_code(pipeline_.sink_words(), kernel::OP_SINK_WORD),
        .sink_row_work = kInterpretedWorkFactor * plan_.sink_row_work};
    if (const std::optional<GroupSink>& groups = pipeline_.groups) {
      header.sink = groups->has_one_group() ? kernel::SINK_ONE_GROUP : kernel::SINK_GROUPS;
      header.keys = groups->shape().keys;
      header.sums = groups->shape().sums;
      header.words = groups->shape().words;
      std::ranges::copy(halves_of(groups->texts), header.texts);
    } else if (const std::optional<RowSink>& rows = pipeline_.rows) {
      header.sink = kernel::SINK_LIST;
      header.words = rows->words.size();
      std::ranges::copy(halves_of(rows->texts), header.texts);
    }
    for (const Memo& memo : plan_.memos)
      header.memo_columns[header.memos++] = pipeline_.graph[memo.column].number;
    return header;
  }

  const Pipeline& pipeline_;
  StagePlan plan_;
  std::vector<kernel::instruction> code_;
  bool fits_ = true;
};

}  // namespace

std::optional<Bytecode> generate_bytecode(const Pipeline& pipeline, KernelShape shape) {
  if (shape == KernelShape::Gpu && pipeline.sink_words().size() > GPU_SINK_WORDS)
    return std::nullopt;
  return BytecodeWriter(pipeline, shape).write();
}

}  // namespace offload
