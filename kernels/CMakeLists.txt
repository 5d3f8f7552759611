# The kernel library, embedded in the compute server and the extension. A file may use what stands before it.
set(files
    core/structs.h
    core/pipeline.cl
    core/budget.cl
    core/columns.cl
    core/vectors.cl
    core/flags_cpu.cl
    core/shape_cpu.cl
    core/memos_cpu.cl
    core/shape_gpu.cl
    functions/integer.cl
    functions/text.cl
    functions/text_parts.cl
    functions/text_search.cl
    functions/text_case.cl
    functions/text_screen.cl
    functions/text_screen_gpu.cl
    functions/text_like.cl
    functions/regex.cl
    functions/uuid.cl
    functions/enum.cl
    functions/float.cl
    functions/bounded.cl
    functions/u128.cl
    functions/numeric_decimal.cl
    functions/numeric.cl
    functions/numeric_rounding.cl
    functions/numeric_float.cl
    functions/sets.cl
    functions/json.cl
    functions/calendar.cl
    functions/datetime.cl
    functions/time_zone.cl
    functions/interval.cl
    operators/rows.cl
    operators/groups.cl
    operators/group_keys.cl
    operators/aggregates.cl
    operators/group_lists.cl
    operators/private_groups.cl
    operators/row_buffer.cl
    operators/local_groups.cl
    operators/ranks.cl
    operators/joins.cl
    operators/library_groups.cl
    operators/library_merge.cl
    operators/library_joins.cl
    operators/library_rows.cl
    operators/library_sort.cl
    operators/library_windows.cl
    interpreter/bytecode.h
    interpreter/registers.cl
    interpreter/machine.cl
    interpreter/execute.cl
    interpreter/tasks_cpu.cl
    interpreter/tasks_gpu.cl
    core/calibration.cl
    core/self_test.cl)

set(library "")
foreach(file ${files})
  file(READ ${file} text)
  string(APPEND library "${text}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
file(CONFIGURE OUTPUT library.cpp @ONLY CONTENT [[
namespace offload {
extern const char* const kKernelLibrary = R"opencl(@library@)opencl";
}
]])
add_library(offload_kernels STATIC ${CMAKE_CURRENT_BINARY_DIR}/library.cpp)
