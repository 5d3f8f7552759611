#pragma once

#include <string>

struct Plan;

namespace offload {

// Thrown when something must stay on the host. Both texts are for offload.why().
struct Declined {
  std::string reason;            // a lower-case clause
  std::string advice;            // a sentence, or empty
  const ::Plan* node = nullptr;  // of the stock plan that it is about, if that is known
};

}  // namespace offload
