find_package(cereal REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Each directory compiles as one unit, since most of a small file's time goes to the headers. So
# names in unnamed namespaces must differ within a directory.
function(compile_by_directory target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(directory ${source} DIRECTORY)
    get_filename_component(group ${directory} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
# These include a library's implementation, or headers whose names clash with others.
set_source_files_properties(support/format.cpp pg/lower/functions/regex_nfa.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A folder is a target. Only those that link offload_postgres_headers can include PostgreSQL.
function(offload_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(offload_${folder} STATIC ${sources})
  compile_by_directory(offload_${folder})
  target_link_libraries(offload_${folder} PUBLIC ${ARGN})
endfunction()

offload_folder(support)
target_include_directories(offload_support PUBLIC .)
target_include_directories(offload_support SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(offload_support PUBLIC XXH_INLINE_ALL)

offload_folder(expression offload_support)
offload_folder(columns offload_support)
offload_folder(protocol offload_columns cereal::cereal)
offload_folder(codegen offload_expression)

offload_folder(library offload_support offload_kernels)

offload_folder(server offload_protocol offload_library OpenCL::OpenCL Threads::Threads)
target_include_directories(offload_server SYSTEM PUBLIC ${ASIO_INCLUDE_DIR})
add_executable(pg_offload_server server/main.cpp)
target_link_libraries(pg_offload_server PRIVATE offload_server)

add_library(offload_postgres_headers INTERFACE)
target_include_directories(offload_postgres_headers SYSTEM INTERFACE ${pg_includedir-server})
# The dialect that PostgreSQL's headers are written in.
target_compile_options(offload_postgres_headers INTERFACE -fno-strict-aliasing -fwrapv)

offload_folder(postgres offload_support offload_postgres_headers)
offload_folder(client offload_postgres offload_protocol)
offload_folder(heap offload_postgres offload_protocol)
offload_folder(lowering offload_heap offload_expression)
offload_folder(executor offload_lowering offload_client offload_codegen)
offload_folder(planner offload_executor offload_library)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
add_library(pg_offload MODULE ${extension_sources})
compile_by_directory(pg_offload)
target_link_libraries(pg_offload PRIVATE offload_planner)
set_target_properties(pg_offload PROPERTIES PREFIX "")
