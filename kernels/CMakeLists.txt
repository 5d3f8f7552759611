# The kernel library, embedded in the compute server and the extension. A file may use what stands before it.
set(files
    pipeline.cl
    budget.cl
    columns.cl
    shape_cpu.cl
    shape_gpu.cl
    integer.cl
    text.cl
    text_parts.cl
    text_search.cl
    text_case.cl
    text_like.cl
    regex.cl
    uuid.cl
    enum.cl
    float.cl
    bounded.cl
    u128.cl
    numeric_decimal.cl
    numeric.cl
    numeric_rounding.cl
    numeric_float.cl
    sets.cl
    json.cl
    calendar.cl
    datetime.cl
    time_zone.cl
    interval.cl
    groups.cl
    aggregates.cl
    local_groups.cl
    rows.cl
    ranks.cl
    joins.cl
    library_groups.cl
    library_joins.cl
    calibration.cl
    self_test.cl)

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
