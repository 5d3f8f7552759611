#pragma once

namespace offload {

// What a whole device takes, in nanoseconds. The defaults are those of a modest CPU, and stand
// until the compute server has measured the device.
struct DeviceSpeeds {
  double launch = 100'000;    // a launch, with its result read back
  double memory_byte = 0.05;  // a byte that a kernel reads
  double link_byte = 0;       // a byte that is moved from the host
  double operation = 0.03;    // an operation of integer or float arithmetic
  double maths_call = 3;      // a call such as a sine, in double precision
  double text_byte = 0.5;     // a byte that goes through an automaton
  double lookup = 2;          // a read at a random place in a large table
  bool is_measured = false;
};

}  // namespace offload
