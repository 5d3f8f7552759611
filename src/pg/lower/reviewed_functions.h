// The built-in functions that the host may call for a row that PostgreSQL might never reach.
//
// Each was checked against PostgreSQL's source: on values of built-in types it runs no query, no
// cast and no other code of a user, and it holds no lock or pin when it rejects a value. A function
// that is not listed is never trusted, so one that a new release adds costs speed and nothing else.
#pragma once

#include <optional>

#include "pg/compat/base.h"

namespace offload {

// How a function's time and result grow with its arguments.
enum class Growth : uint8_t {
  Linear,     // the time and the result are about the sum of the arguments' sizes
  Printing,   // as Linear, but in the digits of a numeric, which a few bytes can stand for
  Searching,  // the time is the product of the arguments' sizes, and the result their sum
  Expanding,  // the time and the result are a few times the product of the arguments' sizes
  Repeating,  // as Expanding, with an integer argument as one more factor
  Slow,       // a few bytes can take milliseconds
  Unbounded,  // a few bytes can take minutes, or ask for a gigabyte
};

struct ReviewedFunction {
  Growth growth;
  // A pure function's result follows from its arguments and its collation alone. Being marked
  // immutable does not show that: float8out follows extra_float_digits.
  bool is_pure;
  // A function without this flag may look up an enum's casts and operator classes, which are users'
  // code.
  bool takes_enums;
};

std::optional<ReviewedFunction> find_reviewed_function(Oid function);

}  // namespace offload
