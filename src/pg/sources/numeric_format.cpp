#include "pg/sources/numeric_format.h"

#include <array>
#include <cstring>

namespace offload {
namespace {

constexpr int kDecimalsPerDigit = 4;
constexpr std::array kPowersOfTen{1, 10, 100, 1000, 10000};

int16_t take_word(std::string_view& bytes) {
  int16_t word = 0;
  if (bytes.size() < sizeof(word)) return 0;
  std::memcpy(&word, bytes.data(), sizeof(word));
  bytes.remove_prefix(sizeof(word));
  return word;
}

}  // namespace

StoredNumeric::StoredNumeric(std::string_view bytes) {
  const NumericHeader header{static_cast<uint16_t>(take_word(bytes))};
  if (header.is_special()) {
    special_ = true;
    negative_ = header.is_minus_infinity();
  } else if (header.is_short()) {
    negative_ = header.short_negative();
    scale_ = header.short_scale();
    weight_ = header.short_weight();
  } else {
    negative_ = header.long_negative();
    scale_ = header.long_scale();
    weight_ = take_word(bytes);
  }
  digits_ = bytes;
}

Mantissa StoredNumeric::at_scale(int scale) const {
  const int sign = negative_ ? -1 : 1;
  const Mantissa too_large{sign * Mantissa::kTooLarge, 0};
  if (special_) return too_large;

  std::string_view rest = digits_;
  int128 whole = 0;
  bool drops_digits = false;
  for (int wanted = (weight_ + 1) * kDecimalsPerDigit + scale; wanted > 0;
       wanted -= kDecimalsPerDigit) {
    int digit = take_word(rest);
    int base = kPowersOfTen[kDecimalsPerDigit];
    if (wanted < kDecimalsPerDigit) {
      const int unit = kPowersOfTen[kDecimalsPerDigit - wanted];
      drops_digits = digit % unit != 0;
      digit /= unit;
      base = kPowersOfTen[wanted];
    }
    if (__builtin_mul_overflow(whole, base, &whole) || whole >= Mantissa::kTooLarge - digit) {
      return too_large;
    }
    whole += digit;
  }
  // The last stored digit is never zero.
  return {sign * whole, drops_digits || !rest.empty() ? sign : 0};
}

}  // namespace offload
