#include "pg/sources/numeric_reader.h"

#include <bit>
#include <cstring>

#include "common/vectorised.h"

namespace offload {
namespace {

constexpr int kMaxScale = 37;
constexpr int kScaleBits = 6;
constexpr int64_t kScaleMask = (1 << kScaleBits) - 1;
constexpr int kMantissaBits = 121;

constexpr size_t kShortHeaderBytes = VARHDRSZ_SHORT + sizeof(NumericHeader);
constexpr int kSmallDigits = 16;

// Multiplying by the inverse of 5^n, modulo 2^64, divides a multiple of 5^n by it.
constexpr auto kInversePowersOfFive = [] {
  constexpr uint64_t kInverseOfFive = 0xCCCCCCCCCCCCCCCD;
  std::array<uint64_t, kSmallDigits> inverses{1};
  for (size_t n = 1; n < inverses.size(); ++n) inverses[n] = inverses[n - 1] * kInverseOfFive;
  return inverses;
}();

template <typename Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// Nearly every value has both short headers and at most four stored digits. Reads those with no
// branch on their number, which varies from row to row.
[[gnu::always_inline]] inline std::optional<NumericWords> read_small(const char* value) {
  static_assert(std::endian::native == std::endian::little);
  const size_t digit_bytes = VARSIZE_1B(value) - kShortHeaderBytes;
  if (!VARATT_IS_1B(value) || digit_bytes > sizeof(uint64_t)) return std::nullopt;
  const auto header = load<NumericHeader>(value + VARHDRSZ_SHORT);
  const int scale = header.short_scale();
  const unsigned padding = kSmallDigits - 4 * (header.short_weight() + 1) - scale;
  if (!header.is_short() || padding >= kSmallDigits || scale > kMaxScale) return std::nullopt;

  // The word that ends with the value may start before it, but a short varlena is inside a tuple.
  const auto last_word = load<uint64_t>(value + kShortHeaderBytes + digit_bytes - sizeof(uint64_t));
  const unsigned half_shift = 4 * (sizeof(uint64_t) - digit_bytes);
  const uint64_t digits = last_word >> half_shift >> half_shift;
  constexpr uint64_t kEvenDigits = 0x0000FFFF0000FFFF;
  const uint64_t pairs = (digits & kEvenDigits) * 10'000 + (digits >> 16 & kEvenDigits);
  const uint64_t padded = (pairs & UINT32_MAX) * 100'000'000 + (pairs >> 32);
  const int64_t magnitude = (padded >> padding) * kInversePowersOfFive[padding];
  const int64_t sign = -static_cast<int64_t>(header.short_negative());
  return NumericWords{(magnitude ^ sign) - sign, scale};
}

// A value that is compressed or out of line is hardly ever short enough for the device.
[[gnu::noinline]] NumericWords read_any(const char* value) {
  constexpr NumericWords kUnsure{IntegerBuilder::kUnsure, IntegerBuilder::kUnsure};
  if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)) return kUnsure;
  return NumericWords::of(StoredNumeric({VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)}))
      .value_or(kUnsure);
}

[[gnu::always_inline]] inline NumericWords read(const char* value) {
  if (const std::optional<NumericWords> small = read_small(value)) return *small;
  return read_any(value);
}

int128 ten_to_the(int exponent) {
  int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// The headers of each value, and the word that ends with it.
struct DecimalBlock {
  static constexpr size_t kValues = 64;

  std::array<uint64_t, kValues> heads;
  std::array<uint64_t, kValues> tails;
};

// Does what read_small does, for many values side by side. With one scale, the division is by a
// constant. Returns false if any value was not small or had another scale, and marks those unsure.
OFFLOAD_VECTORISED bool decode_decimals(const DecimalBlock& block, size_t count, int scale,
                                        int64_t* __restrict target) {
  const uint64_t fraction_digits = (scale + 3) / 4;
  const auto unit = static_cast<uint32_t>(ten_to_the(scale + 4 - 4 * fraction_digits));
  // The reciprocal is exact for a digit that is a multiple of 10,000 / unit.
  const uint32_t reciprocal = (unit << 16) / 10'000 + 1;
  const auto times = [](uint32_t a, uint32_t b) { return uint64_t{a} * b; };
  uint64_t failures = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t head = block.heads[i];
    const uint64_t stored_bits = 8 * ((head >> 1 & 0x7F) - kShortHeaderBytes);
    const uint64_t header = head >> 8;
    const uint64_t whole_bits = 16 * (((header + 0x40) & 0x7F) - 0x3F + fraction_digits);
    const uint64_t failure = ((header & 0xDF80) ^ (0x8000 | scale << 7)) |
                             (whole_bits - stored_bits) >> 7 | (64 - whole_bits) >> 7 |
                             stored_bits >> 7;
    const uint64_t half_down = (64 - stored_bits) / 2 & 63;
    const uint64_t half_up = (64 - whole_bits) / 2 & 63;
    const uint64_t digits = block.tails[i] >> half_down >> half_down << half_up << half_up;
    const uint64_t magnitude =
        times(times(digits & 0xFFFF, 10'000) + (digits >> 16 & 0xFFFF), 10'000 * unit) +
        times(digits >> 32 & 0xFFFF, unit) + (times(digits >> 48, reciprocal) >> 16);
    const uint64_t sign = -(header >> 13 & 1);
    target[i] = failure != 0 ? IntegerBuilder::kUnsure : (magnitude ^ sign) - sign;
    failures |= failure;
  }
  return failures == 0;
}

class DecimalReader final : public BuildingReader<IntegerBuilder> {
 public:
  explicit DecimalReader(int scale) : scale_(scale) {}

  void append(StoredValues values, size_t& /*spare_bytes*/) override {
    for (size_t at = 0; at < values.size(); at += DecimalBlock::kValues)
      append_block(values.subspan(at, std::min(DecimalBlock::kValues, values.size() - at)));
  }

 private:
  void append_block(StoredValues values) {
    DecimalBlock block;
    for (size_t i = 0; i < values.size(); ++i) {
      const char* value = values[i];
      const bool is_short =
          value != nullptr && VARATT_IS_1B(value) && VARSIZE_1B(value) >= kShortHeaderBytes;
      // Both loads may start before the value, as in read_small.
      block.heads[i] = is_short ? load<uint32_t>(value - 1) >> 8 : 0;
      block.tails[i] = is_short ? load<uint64_t>(value + VARSIZE_1B(value) - sizeof(uint64_t)) : 0;
    }
    int64_t* target = builder_.extend(values.size());
    if (decode_decimals(block, values.size(), scale_, target)) return;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr) {
        target[i] = IntegerBuilder::kNull;
      } else if (target[i] == IntegerBuilder::kUnsure) {
        const NumericWords words = read(values[i]);
        if (words.high == scale_) target[i] = IntegerBuilder::known(words.low);
      }
    }
  }

  int scale_;
};

}  // namespace

std::optional<NumericWords> NumericWords::of(const StoredNumeric& number) {
  if (number.scale() > kMaxScale) return std::nullopt;
  const Mantissa mantissa = number.at_scale(number.scale());
  if (!mantissa.fits(kMantissaBits)) return std::nullopt;
  const auto low = static_cast<int64_t>(mantissa.whole);
  const auto upper = static_cast<int64_t>((mantissa.whole - low) >> 64);
  return NumericWords{low, upper << kScaleBits | number.scale()};
}

NumericWords::SortKey NumericWords::sort_key() const {
  const int scale = high & kScaleMask;
  const int128 mantissa = (int128{high >> kScaleBits} << 64) + low;
  const int128 unit = ten_to_the(scale);
  return {mantissa / unit, mantissa % unit * ten_to_the(kMaxScale - scale)};
}

uint64_t NumericWords::hash_key() const {
  return low * static_cast<uint64_t>(ten_to_the(kMaxScale - (high & kScaleMask)));
}

ColumnSource decimal_source(AttrNumber attribute, int scale) {
  return {attribute, format_text("decimal {}", scale),
          [scale] { return std::make_unique<DecimalReader>(scale); }};
}

std::array<ColumnSource, 2> numeric_sources(AttrNumber attribute) {
  return {
      integer_source(attribute, "low word", [](const char* value) { return read(value).low; }),
      integer_source(attribute, "high word", [](const char* value) { return read(value).high; })};
}

}  // namespace offload
