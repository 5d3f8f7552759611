#include "pg/lower/exact_number.h"

#include <bit>
#include <cmath>

extern "C" {
#include <libpq/pqformat.h>
}

namespace offload {
namespace {

using Magnitude = unsigned __int128;

// An addition changes a limb by less than 2^32.
constexpr int32_t kAdditionsBetweenCarries = 1 << 30;
// This many leading limbs have at least 65 bits, and converting them to a float does not overflow.
constexpr int kRoundedLimbs = 3;

int width_of(Magnitude value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(value));
}

}  // namespace

void ExactNumber::add(Wide mantissa, int exponent) {
  if (mantissa == 0) return;
  const int64_t sign = mantissa < 0 ? -1 : 1;
  Magnitude rest = mantissa * sign;
  const int shift = exponent & (kLimbBits - 1);
  const int first = (exponent - shift) / kLimbBits;
  cover(first, first + (shift + width_of(rest) + kLimbBits - 1) / kLimbBits);
  int64_t* limb = &limbs_[first - first_];
  *limb += sign * static_cast<uint32_t>(rest << shift);
  for (rest >>= kLimbBits - shift; rest != 0; rest >>= kLimbBits)
    *++limb += sign * static_cast<uint32_t>(rest);
  if (++additions_ == kAdditionsBetweenCarries) carry();
}

void ExactNumber::add(const ExactNumber& other) {
  for (int index = 0; index < std::ssize(other.limbs_); ++index)
    add(other.limbs_[index], kLimbBits * (other.first_ + index));
}

void ExactNumber::add_product(const ExactNumber& left, const ExactNumber& right, int sign) {
  for (int row = 0; row < std::ssize(left.limbs_); ++row) {
    for (int column = 0; column < std::ssize(right.limbs_); ++column) {
      add(Wide{left.limbs_[row]} * right.limbs_[column] * sign,
          kLimbBits * (left.first_ + row + right.first_ + column));
    }
  }
}

void ExactNumber::cover(int first, int end) {
  if (limbs_.empty()) first_ = first;
  if (first < first_) limbs_.insert(limbs_.begin(), std::exchange(first_, first) - first, 0);
  if (end - first_ > std::ssize(limbs_)) limbs_.resize(end - first_);
}

void ExactNumber::carry() {
  int64_t carried = 0;
  for (int64_t& limb : limbs_) {
    carried += limb;
    limb = static_cast<uint32_t>(carried);
    carried >>= kLimbBits;
  }
  if (carried != 0) limbs_.push_back(carried);
  additions_ = 1;
}

template <typename Float>
Float ExactNumber::rounded() const {
  ExactNumber magnitude = *this;
  magnitude.carry();
  const bool is_negative = !is_empty() && magnitude.limbs_.back() < 0;
  if (is_negative) {
    for (int64_t& limb : magnitude.limbs_) limb = -limb;
    magnitude.carry();
  }
  const auto& limbs = magnitude.limbs_;
  int next = std::ssize(limbs);
  while (next > 0 && limbs[next - 1] == 0) --next;
  Magnitude leading = 0;
  for (int taken = 0; taken < kRoundedLimbs; ++taken, --next)
    leading = leading << kLimbBits | (next > 0 ? limbs[next - 1] : 0);
  // Whatever is below the leading limbs only decides a tie.
  for (int index = 0; index < next; ++index) leading |= limbs[index] != 0 ? 1 : 0;
  const Float value = std::ldexp(static_cast<Float>(leading), kLimbBits * (first_ + next));
  return is_negative ? -value : value;
}

template float ExactNumber::rounded() const;
template double ExactNumber::rounded() const;
template long double ExactNumber::rounded() const;

void ExactNumber::serialise(StringInfo out) const {
  pg::call([&] {
    pq_sendint16(out, limbs_.size());
    if (is_empty()) return;
    pq_sendint32(out, first_);
    pq_sendint32(out, additions_);
    for (const int64_t limb : limbs_) pq_sendint64(out, limb);
  });
}

void ExactNumber::deserialise(StringInfo in) {
  limbs_.resize(pg::call(pq_getmsgint, in, sizeof(int16_t)));
  if (is_empty()) return;
  pg::call([&] {
    first_ = static_cast<int32_t>(pq_getmsgint(in, sizeof first_));
    additions_ = static_cast<int32_t>(pq_getmsgint(in, sizeof additions_));
    for (int64_t& limb : limbs_) limb = pq_getmsgint64(in);
  });
}

}  // namespace offload
