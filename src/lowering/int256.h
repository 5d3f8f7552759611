// Signed integers wide enough for a group's exact sums of products. Arithmetic wraps.
#pragma once

#include <array>
#include <cstdint>

namespace offload {

using Wide = __int128;

class Int256 {
 public:
  explicit Int256(Wide value = 0)
      : words_{static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64),
               static_cast<uint64_t>(value >> 127), static_cast<uint64_t>(value >> 127)} {}

  Int256 operator+(const Int256& other) const;
  Int256 operator-() const;
  Int256 operator*(const Int256& other) const;

  [[nodiscard]] bool is_zero() const { return words_ == decltype(words_){}; }
  [[nodiscard]] bool is_negative() const { return static_cast<int64_t>(words_.back()) < 0; }

  // Divides a value that is not negative, and returns the remainder.
  uint64_t divide(uint64_t divisor) {
    if ((words_[1] | words_[2] | words_[3]) != 0) return divide_all_words(divisor);
    const uint64_t remainder = words_[0] % divisor;
    words_[0] /= divisor;
    return remainder;
  }

 private:
  uint64_t divide_all_words(uint64_t divisor);

  std::array<uint64_t, 4> words_;  // least significant first
};

}  // namespace offload
