// The part of a kernel that is the same in both shapes: functions of one row's cells.
#pragma once

#include <string>
#include <vector>

#include "codegen/source_writer.h"
#include "codegen/stages.h"
#include "common/kernel_shape.h"

namespace offload {

struct KernelPlan {
  const Pipeline& pipeline;
  const Graph& graph;
  KernelShape shape;
  StagePlan steps;

  // Returns how the column is stored: "text" or "integer".
  [[nodiscard]] const char* layout(NodeId column) const;
  // A stage's inputs, less the fields of the table that it probes, which it reads by itself.
  [[nodiscard]] std::vector<NodeId> passed_inputs(const Stage& stage) const;
  // Returns the position, in the source's row, of a field or word that is read from there.
  [[nodiscard]] std::optional<uint32_t> source_word(NodeId input) const;
  // Returns how many of the row counters the kernel has.
  [[nodiscard]] size_t counters() const {
    return pipeline.has_sink() ? pipeline.sink_counter() + 1 : 0;
  }
  // The code for an input's cell, read from a row of its column or from an entry of its join.
  [[nodiscard]] std::string cell_at(NodeId input, std::string_view row,
                                    std::string_view entry) const;
};

// Writes the functions below, where the cells are those of a stage's or a part's inputs:
//
//   uchar stageN(arguments, &budget, cells...)
//   uchar stageN(arguments, &budget, cells..., table, is_first_round, &entry)   for a join
//   uchar sinkN(arguments, &budget, cells..., words, stride)
//     RECHECK if a word is unsure, or else DROP
//
// A CPU finds a join's first entries ahead of its stage, which takes the key's verdict last:
//
//   uchar keyN(arguments, &budget, cells..., &key)
//     KEEP if there is a key, DROP if null, or else RECHECK
void write_row_functions(const KernelPlan& plan, SourceWriter& out);

// Returns a use of the macro for each join, such as ", JOIN_PARAMETERS(0), JOIN_PARAMETERS(1)".
std::string for_each_join(const KernelPlan& plan, std::string_view macro);

// open_tables writes what a kernel of either shape starts with, and open_task what each of its
// tasks does once it has `budget`.
void open_tables(const KernelPlan& plan, SourceWriter& out);
void open_task(const KernelPlan& plan, std::string_view index, SourceWriter& out);
// Declares the sums and maxima that a work-item keeps for a sink without keys.
void declare_totals(const GroupSink& groups, SourceWriter& out);

}  // namespace offload
