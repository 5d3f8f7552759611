#include "lowering/int256.h"

#include <cstddef>

namespace offload {
namespace {

using TwoWords = unsigned __int128;

}  // namespace

Int256 Int256::operator+(const Int256& other) const {
  Int256 sum;
  TwoWords carry = 0;
  for (size_t index = 0; index < words_.size(); ++index, carry >>= 64) {
    carry += TwoWords{words_[index]} + other.words_[index];
    sum.words_[index] = static_cast<uint64_t>(carry);
  }
  return sum;
}

Int256 Int256::operator-() const {
  Int256 complement = *this;
  for (uint64_t& word : complement.words_) word = ~word;
  return complement + Int256(1);
}

Int256 Int256::operator*(const Int256& other) const {
  Int256 product;
  for (size_t row = 0; row < words_.size(); ++row) {
    TwoWords carry = 0;
    for (size_t index = row; index < words_.size(); ++index, carry >>= 64) {
      carry += TwoWords{words_[row]} * other.words_[index - row] + product.words_[index];
      product.words_[index] = static_cast<uint64_t>(carry);
    }
  }
  return product;
}

uint64_t Int256::divide_all_words(uint64_t divisor) {
  TwoWords rest = 0;
  for (size_t index = words_.size(); index-- > 0; rest %= divisor) {
    rest = rest << 64 | words_[index];
    words_[index] = static_cast<uint64_t>(rest / divisor);
  }
  return static_cast<uint64_t>(rest);
}

}  // namespace offload
