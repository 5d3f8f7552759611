#pragma once

#include <array>
#include <compare>
#include <optional>

#include "pg/sources/column_reader.h"
#include "pg/sources/numeric_format.h"

namespace offload {

// A numeric as numeric_of_words in kernels/functions/numeric.cl takes it. The mantissa is
// `(high >> 6) * 2^64 + low`, and the scale is in the six low bits of `high`. Since `low` is
// signed, both words are small for small numbers, and their columns are narrow.
struct NumericWords {
  int64_t low;
  int64_t high;

  // Returns nothing for NaN, the infinities, and a number of more than about 36 digits.
  static std::optional<NumericWords> of(const StoredNumeric& number);

  // Sort keys are ordered as their numbers are.
  struct SortKey {
    int128 whole;
    int128 fraction;  // the fractional part, at the highest scale
    auto operator<=>(const SortKey&) const = default;
  };
  [[nodiscard]] SortKey sort_key() const;
  // The low word of the number at the highest scale: equal for equal numbers.
  [[nodiscard]] uint64_t hash_key() const;
};

// Each value times 10^scale. One that overflows or has another scale is unsure.
ColumnSource decimal_source(AttrNumber attribute, int scale);

// The columns of the low and the high words.
std::array<ColumnSource, 2> numeric_sources(AttrNumber attribute);

}  // namespace offload
