find_package(OpenCL REQUIRED)
add_library(faults MODULE faults.cpp queue_checker.cpp)
target_include_directories(faults PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(faults PROPERTIES CXX_VISIBILITY_PRESET default)
