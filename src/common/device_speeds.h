#pragma once

namespace offload {

// What a whole device takes, in nanoseconds. The defaults are those of a modest CPU, and stand
// until the compute server has measured it.
struct DeviceSpeeds {
  double launch = 100'000;    // with the result read back
  double memory_byte = 0.05;  // read by a kernel
  double link_byte = 0;       // moved from the host
  double operation = 0.03;    // of integer or float arithmetic
  double maths_call = 3;      // such as a sine, in double precision
  double text_byte = 0.5;     // through an automaton
  double lookup = 2;          // a read at a random place in a large table
  bool is_measured = false;
};

}  // namespace offload
