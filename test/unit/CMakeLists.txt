find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
compile_in_units(unit_tests)
target_link_libraries(unit_tests PRIVATE offload_optimizer offload_server GTest::gtest_main)
gtest_discover_tests(unit_tests)
