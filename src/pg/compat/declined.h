#pragma once

#include <string>

struct Expr;
struct Plan;

namespace offload {

// Thrown when something must stay on the host. Both texts are for offload.why().
struct Declined {
  std::string reason;            // a lower-case clause
  std::string advice;            // a sentence, or empty
  const ::Plan* node = nullptr;  // of the stock plan that it is about, if that is known
  ::Expr* culprit = nullptr;     // the smallest expression that the device lacks, if that is why
};

}  // namespace offload
