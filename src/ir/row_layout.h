// How a relation's rows are laid out in 64-bit words. Kernels get some constants as macros.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>

namespace offload {

inline constexpr uint32_t kMaxRowWords = 1024;
// Only so many of a row's first words can be texts, since kernels get them as bits.
inline constexpr uint32_t kMaxTextWords = 128;

using WordSet = std::bitset<kMaxRowWords>;

inline std::array<uint64_t, 2> halves_of(const WordSet& words) {
  const WordSet half(UINT64_MAX);
  return {(words & half).to_ullong(), (words >> 64 & half).to_ullong()};
}

// A cell is a word that holds a value or its state. The 2^32 words from kNullCell on are markers.
// All markers but the first are unsure: each names a value that only the backend has.
inline constexpr int64_t kNullCell = INT64_MIN + 1;
inline constexpr int64_t kUnsureCell = kNullCell + 1;
constexpr bool is_marker(int64_t cell) {
  return static_cast<uint64_t>(cell) - static_cast<uint64_t>(kNullCell) <= UINT32_MAX;
}

// A row id names a row of a table. A kernel makes it of a batch and a row in that, and the compute
// server turns it into `table << 48 | block << 16 | offset` on its way to the backend.
inline constexpr int64_t kBatchRowTag = int64_t{1} << 62;
inline constexpr int kRowIdTableShift = 48;
inline constexpr uint32_t kMaxScanTables = 1 << 14;

enum class WordKind : uint32_t { Key, Sum, Maximum };

// Each kind of a group's words is numbered by itself, since all grow while a plan is lowered.
struct GroupWord {
  WordKind kind;
  uint32_t index;
};

// A group is keys, then sums, then unsigned maxima, and this says where each kind ends. The first
// key has the other keys' null flags, and the first sum counts the group's rows.
struct GroupShape {
  uint32_t keys = 0;
  uint32_t sums = 0;
  uint32_t words = 0;

  [[nodiscard]] uint32_t position_of(GroupWord word) const {
    return word.index + (word.kind == WordKind::Key ? 0 : word.kind == WordKind::Sum ? keys : sums);
  }
};

// A hash table stores key words XORed with this mask, since 0 marks an empty slot and is a common
// key.
inline constexpr uint64_t kKeyMask = 0x5bd1e9955f3759df;

// The text cells among a group's keys that do not tell groups apart. Each holds the least or the
// greatest of the group's texts.
struct TextContests {
  WordSet all;
  WordSet minima;
  // The cells that are sort keys. Rows whose primary weights tie stay apart, for the host to
  // compare.
  WordSet collated;
};

struct RowLayout {
  GroupShape shape;  // the shape has no keys unless the rows are groups
  WordSet texts;     // cells that are `offset << 32 | size` in the relation's heap
  WordSet row_ids;
  TextContests contests;
  bool has_one_group = false;  // there is one group even for no rows, as without GROUP BY

  [[nodiscard]] uint32_t words() const { return shape.words; }
  [[nodiscard]] bool has_groups() const { return shape.keys != 0; }
};

// A limb of a sum grows by less than 2^32 a row.
inline constexpr uint64_t kMaxSummedRows = uint64_t{1} << 31;

inline constexpr uint32_t kMaxRankWords = 8;
// With more rows in a top N, PostgreSQL's sort takes longer than the scan saves.
inline constexpr uint32_t kMaxTopRows = 100'000;

// How a relation keeps only the rows that may be among the first; see kernels/operators/ranks.cl.
struct TopOrder {
  uint32_t count = 0;  // LIMIT plus OFFSET; 0 if all rows are wanted
  // With WITH TIES, or sort keys that the ranks leave out, all rows that tie with the last are
  // kept.
  bool keeps_ties = false;
  // A row has this many lower rank words from `first_word` on, and then as many upper ones.
  uint32_t rank_words = 0;
  uint32_t first_word = 0;
  // The threshold is `rank_words` arguments from this slot on, and then whether a tie passes.
  uint32_t threshold_slot = 0;
};

}  // namespace offload
