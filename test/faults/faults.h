// What the parts of the preloaded library share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <string>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

bool is_set(const std::string& fault);
// Adds a byte to the file of that name, if there is one.
void count_in(const std::string& name);

void note_launch(cl_command_queue queue, cl_kernel kernel);
