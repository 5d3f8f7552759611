// A sum of binary numbers of any magnitude, which is never rounded and so has no order.
#pragma once

#include <cstdint>
#include <vector>

#include "pg/compat/memory.h"

extern "C" {
#include <lib/stringinfo.h>
}

namespace offload {

using Wide = int128;

// An exact number allocates in the current memory context, and needs no destructor.
class ExactNumber {
 public:
  static constexpr int kLimbBits = 32;

  // Adds mantissa * 2^exponent.
  void add(Wide mantissa, int exponent);
  void add(const ExactNumber& other);
  void add_product(const ExactNumber& left, const ExactNumber& right, int sign);

  [[nodiscard]] bool is_empty() const { return limbs_.empty(); }
  // Rounds to the nearest float or double, or nearly so to a long double. The result may be
  // infinite.
  template <typename Float>
  [[nodiscard]] Float rounded() const;

  // Writes the number for another process of the same query.
  void serialise(StringInfo out) const;
  void deserialise(StringInfo in);

 private:
  void cover(int first, int end);
  // Leaves all limbs but the last from 0 to 2^32 - 1, and gives the last one the sign.
  void carry();

  // The limb at index i counts units of 2^(32 * (first_ + i)).
  std::vector<int64_t, pg::ContextAllocator<int64_t>> limbs_;
  int32_t first_ = 0;
  int32_t additions_ = 0;  // the additions since the last carry
};

}  // namespace offload
