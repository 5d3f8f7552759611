find_package(cereal REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Sources compile in units, since most of a small file's time goes to the headers. So names in
# unnamed namespaces must differ within a unit, which is a directory unless one is named.
function(compile_in_units target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(directory ${source} DIRECTORY)
    get_filename_component(unit ${directory} NAME)
    if(ARGN)
      set(unit ${ARGN})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# These include a library's implementation, or headers whose names clash with others.
set_source_files_properties(common/format.cpp pg/lower/functions/regex_nfa.cpp pg/sql/why_parsing.cpp
                            pg/choice/demand_codec.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A folder is a target. Only those that link offload_postgres_headers can include PostgreSQL.
function(offload_folder folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(offload_${name} STATIC ${sources})
  compile_in_units(offload_${name})
  target_link_libraries(offload_${name} PUBLIC ${ARGN})
endfunction()

offload_folder(common)
target_include_directories(offload_common PUBLIC .)
target_include_directories(offload_common SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(offload_common PUBLIC XXH_INLINE_ALL)

offload_folder(ir offload_common)
offload_folder(optimizer offload_ir)
offload_folder(columns offload_common)
offload_folder(protocol offload_columns offload_ir cereal::cereal)
offload_folder(codegen offload_ir offload_kernels)

offload_folder(server offload_protocol offload_codegen OpenCL::OpenCL Threads::Threads)
compile_in_units(offload_server server)
target_include_directories(offload_server SYSTEM PUBLIC ${ASIO_INCLUDE_DIR})
add_executable(pg_offload_server server/service/main.cpp)
target_link_libraries(pg_offload_server PRIVATE offload_server)

add_library(offload_postgres_headers INTERFACE)
target_include_directories(offload_postgres_headers SYSTEM INTERFACE ${pg_includedir-server})
# The dialect that PostgreSQL's headers are written in.
target_compile_options(offload_postgres_headers INTERFACE -fno-strict-aliasing -fwrapv)

offload_folder(pg/compat offload_common offload_postgres_headers)
offload_folder(pg/client offload_compat offload_protocol)
offload_folder(pg/sources offload_compat offload_protocol)
offload_folder(pg/import offload_compat offload_optimizer)
offload_folder(pg/lower offload_sources offload_import)
offload_folder(pg/nodes offload_lower offload_client offload_codegen)
offload_folder(pg/choice offload_nodes)
offload_folder(pg/planner offload_choice)

file(GLOB extension_sources CONFIGURE_DEPENDS pg/sql/*.cpp)
add_library(pg_offload MODULE ${extension_sources})
compile_in_units(pg_offload)
target_link_libraries(pg_offload PRIVATE offload_planner)
set_target_properties(pg_offload PROPERTIES PREFIX "")
