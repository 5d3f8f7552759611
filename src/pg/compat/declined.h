#pragma once

#include <string>

struct Expr;
struct Plan;

namespace offload {

// Thrown when something must stay on the host. Both texts are for offload.why().
struct Declined {
  std::string reason;            // why, as a lower-case clause
  std::string advice;            // what the user can do, as a sentence, or empty
  const ::Plan* node = nullptr;  // the stock plan's node that the reason is about, if known
  ::Expr* culprit = nullptr;     // the smallest expression that the device lacks, if that is why
};

}  // namespace offload
