cmake_minimum_required(VERSION 3.22)
project(pg_offload VERSION 0.2 LANGUAGES CXX
        DESCRIPTION "Runs scans, joins and aggregates on a GPU or CPU OpenCL device")

option(PG_OFFLOAD_WERROR "Treat compiler warnings as errors" OFF)
option(PG_OFFLOAD_TESTS "Build the unit tests" OFF)
set(PG_OFFLOAD_SANITIZE "" CACHE STRING "The value for -fsanitize, if any")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# GCC 12 reports -Wrestrict inside std::string itself (GCC bug 105651).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<BOOL:${PG_OFFLOAD_WERROR}>:-Werror>)
if(PG_OFFLOAD_SANITIZE)
  add_compile_options(-fsanitize=${PG_OFFLOAD_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${PG_OFFLOAD_SANITIZE})
endif()

find_program(PG_CONFIG pg_config REQUIRED DOC "pg_config of the PostgreSQL to build for")
foreach(item version includedir-server pkglibdir sharedir)
  execute_process(COMMAND ${PG_CONFIG} --${item} OUTPUT_VARIABLE pg_${item}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
string(REGEX MATCH "[0-9]+" pg_major "${pg_version}")
if(pg_major LESS 15 OR pg_major GREATER 19)
  message(FATAL_ERROR "pg_offload supports PostgreSQL 15 to 19, but ${PG_CONFIG} is ${pg_version}")
endif()

add_subdirectory(kernels)
add_subdirectory(src)

install(TARGETS pg_offload pg_offload_server DESTINATION ${pg_pkglibdir})
install(DIRECTORY sql/install/ DESTINATION ${pg_sharedir}/extension)
include(src/packaging/packages.cmake)

if(PG_OFFLOAD_TESTS)
  enable_testing()
  add_subdirectory(test/unit)
  add_subdirectory(test/faults)
endif()
