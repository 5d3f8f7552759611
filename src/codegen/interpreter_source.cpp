#include "codegen/interpreter_source.h"

#include "codegen/function_table.h"
#include "codegen/source_writer.h"

namespace offload {
namespace {

void write_argument_lanes(const KernelFunction& function, SourceWriter& out) {
  out.open("BRIEF void {}_lanes(RESULT, global const argument* slot)", function.name);
  out.line("const {} value = {}(slot);", function.result->name, function.name);
  out.line("const uchar state = state_of(slot->null != 0, slot->unsure != 0);");
  out.line("FOR_ALL_LANES(i) store_{}(result + i, value), states[i] = state;",
           function.result->stored_as);
  out.close();
}

void write_call_lanes(const KernelFunction& function, SourceWriter& out) {
  std::string parameters;
  std::vector<std::string> values;
  for (const ValueType* type : function.parameters) {
    parameters += format_text(", const long* restrict input{}", values.size());
    values.push_back(format_text("load_{}(input{} + i)", type->stored_as, values.size()));
  }
  if (function.doubts) values.emplace_back("&doubt");
  if (function.repeats) values.emplace_back("budget");
  std::string call = format_text("{}({})", function.name, joined(values, ", "));
  if (!function.is_plain) {
    call = format_text("states[i] != 0{} ? ({}){{0}} : {}",
                       function.repeats ? " || *budget < 0" : "", function.result->name, call);
  }
  out.open("{} void {}_lanes(RESULT{}{})", function.is_plain ? "BRIEF" : "OUT_OF_LINE",
           function.name, parameters, function.repeats ? ", int* budget" : "");
  out.open("{}(i)", function.is_plain ? "FOR_ALL_LANES" : "FOR_EACH_LANE");
  out.line("bool doubt = false;");
  out.line("store_{}(result + i, {});", function.result->stored_as, call);
  if (function.doubts || function.repeats)
    out.line("states[i] = with_doubt(states[i], doubt{});",
             function.repeats ? " | *budget < 0" : "");
  out.close();
  out.close();
}

}  // namespace

std::string generate_interpreter() {
  SourceWriter out;
  const std::vector<KernelFunction>& table = function_table();
  for (const KernelFunction& function : table)
    (function.reads_argument ? write_argument_lanes : write_call_lanes)(function, out);

  out.open("INLINE void call_function(RESULT, machine* vm, global const instruction* next)");
  out.open("switch (next->op - OP_FIRST_FUNCTION)");
  for (size_t number = 0; number < table.size(); ++number) {
    const KernelFunction& function = table[number];
    std::string operands = function.reads_argument ? ", vm->arguments + next->number" : "";
    for (size_t index = 0; index < function.parameters.size(); ++index)
      operands += format_text(", WORDS_OF({})", index);
    out.line("case {}: {}_lanes(INTO{}{}); break;", number, function.name, operands,
             function.repeats ? ", &vm->budget" : "");
  }
  out.close();
  out.close();
  return out.text();
}

}  // namespace offload
