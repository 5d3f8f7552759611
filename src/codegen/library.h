// The hand-written OpenCL C of kernels/. A compiler takes longer over all of it than over a query's
// own code, so a program gets only the definitions that it names, and those that they name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace offload {

// Each function, type or macro, without its comments.
const std::vector<std::string>& library_definitions();

// The identifiers and numbers in some source.
std::vector<std::string_view> names_in(std::string_view text);

// The definitions for some source, or for a list of names, in the library's order.
std::string library_for(std::string_view text);

// What a device must have beyond OpenCL C 1.2.
struct Features {
  bool fp64 = false;
  bool long_atomics = false;
};

Features features_used_by(std::string_view source);

}  // namespace offload
