// What a kernel needs in order to find the first rows of an ORDER BY; see kernels/operators/ranks.cl.
#pragma once

#include <array>
#include <cstdint>

namespace offload {

inline constexpr uint32_t kMaxRankWords = 8;
// With more, PostgreSQL's sort takes longer than the scan saves.
inline constexpr uint32_t kMaxTopRows = 100'000;

// How a sort key follows from a group's words. A position of 0 means that there is none.
struct GroupMeasure {
  enum class Form : uint32_t { None, Exact, Count, FloatWord, Average, FloatSum, FloatAverage };

  uint64_t mask = 0;       // with which the word is stored XORed
  uint64_t null_flag = 0;  // of a key
  uint32_t word = 0;
  uint32_t high_limb = 0;
  uint32_t nulls = 0;  // among an aggregate's inputs; if all are, so is it
  Form form = Form::None;
  uint32_t descending = 0;
  uint32_t nulls_first = 0;
};

struct TopOrder {
  uint32_t count = 0;  // LIMIT plus OFFSET; 0 if all rows are wanted
  // WITH TIES, or sort keys that the ranks leave out: all that tie with the last must be kept.
  bool keeps_ties = false;

  // Over rows, each of which has its lower and then its upper rank words after its origin. The
  // threshold is as many arguments from this slot on, and then whether a tie passes.
  uint32_t rank_words = 0;
  uint32_t threshold_slot = 0;

  // Over groups.
  std::array<GroupMeasure, 2> measures{};
};

}  // namespace offload
