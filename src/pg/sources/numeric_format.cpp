#include "pg/sources/numeric_format.h"

#include <array>
#include <cstring>

#include "pg/compat/border.h"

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

// The digits of the stored format are aligned to the decimal point.
Datum numeric_datum(int128 mantissa, int scale) {
  constexpr int kPlaces = 4;
  constexpr std::array kUnits{1, 10, 100, 1000, 10000};
  std::array<uint16_t, 12> digits{};  // the least significant digit comes first
  int count = 0;
  const auto split = [&](auto rest) {
    if (const int partial = scale % kPlaces; partial != 0) {
      digits[count++] = rest % kUnits[partial] * kUnits[kPlaces - partial];
      rest /= kUnits[partial];
    }
    for (; rest != 0; rest /= kUnits.back()) digits[count++] = rest % kUnits.back();
  };
  const uint128 magnitude = mantissa < 0 ? -static_cast<uint128>(mantissa) : mantissa;
  magnitude >> 64 == 0 ? split(static_cast<uint64_t>(magnitude)) : split(magnitude);
  while (count > 0 && digits[count - 1] == 0) --count;
  const int weight = count == 0 ? 0 : count - 1 - (scale + kPlaces - 1) / kPlaces;
  int lowest = 0;
  while (lowest < count && digits[lowest] == 0) ++lowest;

  const bool is_short = scale <= 0x3F;
  const size_t bytes = VARHDRSZ + (count - lowest + (is_short ? 1 : 2)) * sizeof(uint16_t);
  void* stored = pg::call(palloc, bytes);
  SET_VARSIZE(stored, bytes);
  auto* next = reinterpret_cast<uint16_t*>(VARDATA(stored));
  if (is_short) {
    *next++ = 0x8000 | (mantissa < 0 ? 0x2000 : 0) | scale << 7 | (weight & 0x7F);
  } else {
    *next++ = (mantissa < 0 ? 0x4000 : 0) | scale;
    *next++ = weight;
  }
  while (count > lowest) *next++ = digits[--count];
  return PointerGetDatum(stored);
}

}  // namespace offload
