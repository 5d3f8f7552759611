// PostgreSQL's stored format of numeric, which its headers keep private. pg_upgrade depends on it,
// so it does not change between versions.
#pragma once

#include <string_view>

#include "pg/compat/base.h"

namespace offload {

// The first 16 bits of a value. Digits in base 10,000 follow, the most significant first, and the
// weight is the power of 10,000 of the first. The long format has its weight in a second word.
struct NumericHeader {
  uint16_t bits;

  [[nodiscard]] bool is_short() const { return bits >> 14 == 2; }
  [[nodiscard]] bool is_special() const { return bits >> 14 == 3; }
  [[nodiscard]] bool is_minus_infinity() const { return bits >> 12 == 15; }

  [[nodiscard]] bool short_negative() const { return (bits & 0x2000) != 0; }
  [[nodiscard]] int short_scale() const { return bits >> 7 & 0x3F; }
  [[nodiscard]] int short_weight() const { return (bits & 0x3F) - (bits & 0x40); }

  [[nodiscard]] bool long_negative() const { return bits >> 14 == 1; }
  [[nodiscard]] int long_scale() const { return bits & 0x3FFF; }
};

// A number times a power of ten.
struct Mantissa {
  // This value stands for every larger number, and for NaN, which PostgreSQL sorts last.
  static constexpr int128 kTooLarge = int128{1} << 126;

  int128 whole;  // the whole part, rounded toward zero and clamped to ±kTooLarge
  int fraction;  // the sign of what rounding dropped

  // Returns whether the mantissa is exactly a signed integer of that width, 127 at most.
  [[nodiscard]] bool fits(int bits) const {
    const int128 limit = int128{1} << (bits - 1);
    return fraction == 0 && whole < limit && whole > -limit;
  }
};

class StoredNumeric {
 public:
  // `bytes` follow the varlena header, and need no alignment.
  explicit StoredNumeric(std::string_view bytes);

  // How many digits PostgreSQL shows after the point.
  [[nodiscard]] int scale() const { return scale_; }

  // The number times 10^scale.
  [[nodiscard]] Mantissa at_scale(int scale) const;

 private:
  std::string_view digits_;
  bool special_ = false;
  bool negative_ = false;
  int weight_ = 0;
  int scale_ = 0;
};

// Returns mantissa / 10^scale, displayed with that many places.
Datum numeric_datum(int128 mantissa, int scale);

}  // namespace offload
