// The state of the extension's own sums, averages, variances and regressions of floats. Devices and
// the host add to it exactly, so a result has the same digits however the rows were divided.
#pragma once

#include <array>

#include "pg/lower/exact_number.h"

namespace offload {

enum class FloatAggregate : uint8_t { Sum, Average, Variance, Regression };

// A state allocates in the current memory context, and needs no destructor.
class FloatState {
 public:
  // The sums of one variable: x, and in a regression y too.
  struct Variable {
    ExactNumber sum;
    ExactNumber squares;
  };

  explicit FloatState(FloatAggregate kind) : kind_(kind) {}

  void add(double x);
  void add_pair(double x, double y);
  void add(const FloatState& other);

  // Counts rows that a device has summed, none of which has a NaN or an infinity.
  void add_finite_rows(int64_t count, int64_t minus_zeros);
  Variable& variable(size_t index) { return variables_.at(index); }
  ExactNumber& products() { return products_; }

  // sum() and stock_state() raise PostgreSQL's error for an overflow.
  template <typename Float>
  [[nodiscard]] Float sum(size_t index = 0) const;
  // The array that PostgreSQL's own final functions take.
  [[nodiscard]] Datum stock_state() const;

  [[nodiscard]] Datum serialised() const;
  static FloatState deserialised(Datum bytes);

 private:
  // Returns whether the value is finite.
  bool add_value(size_t index, double value);
  // The sum of (x - mean x) * (y - mean y).
  [[nodiscard]] double centred(size_t x, size_t y, const ExactNumber& products) const;

  FloatAggregate kind_;
  std::array<uint8_t, 2> seen_{};  // the kinds of values that each variable has had
  int64_t count_ = 0;
  std::array<Variable, 2> variables_;
  ExactNumber products_;
};

}  // namespace offload
