#include <gtest/gtest.h>
#include <cstring>
#include <string>

#include "columns/integer_builder.h"
#include "columns/page_layout.h"
#include "columns/text_builder.h"
#include "common/error.h"
#include "server/exec/matches.h"

namespace offload {
namespace {

constexpr int64_t kNull = IntegerBuilder::kNull;
constexpr int64_t kUnsure = IntegerBuilder::kUnsure;

// Reads a chunk back as its format is documented.
class Chunk {
 public:
  template <typename Builder>
  explicit Chunk(const Builder& builder)
      : storage_(builder.max_bytes() / sizeof(ChunkHeader) + 1),
        summary(builder.write(reinterpret_cast<std::byte*>(storage_.data()))) {
    EXPECT_LE(summary.bytes, builder.max_bytes());
  }

  [[nodiscard]] const ChunkHeader& header() const { return storage_.front(); }

  [[nodiscard]] int64_t integer(size_t row) const {
    const uint64_t value = header().base + code(row);
    const uint64_t marker = value - header().special;
    return marker < 2 ? kNull + static_cast<int64_t>(marker) : static_cast<int64_t>(value);
  }

  [[nodiscard]] std::string text(size_t row) const {
    const auto* offsets = reinterpret_cast<const uint32_t*>(start() + header().offsets_at) +
                          (header().width == 0 ? row : code(row));
    if ((offsets[0] & kNullEntry) != 0) return "null";
    if ((offsets[0] & kUnsureEntry) != 0) return "unsure";
    return {start() + header().bytes_at + offsets[0], offsets[1] % kNullEntry - offsets[0]};
  }

 private:
  [[nodiscard]] const char* start() const { return reinterpret_cast<const char*>(storage_.data()); }
  [[nodiscard]] uint64_t code(size_t row) const {
    uint64_t value = 0;
    std::memcpy(&value, start() + sizeof(ChunkHeader) + row * header().width, header().width);
    return value;
  }

  std::vector<ChunkHeader> storage_;

 public:
  ChunkSummary summary;
};

Chunk round_trip(const std::vector<int64_t>& values) {
  IntegerBuilder builder;
  std::copy(values.begin(), values.end(), builder.extend(values.size()));
  Chunk chunk(builder);
  for (size_t row = 0; row < values.size(); ++row) EXPECT_EQ(chunk.integer(row), values[row]);
  return chunk;
}

TEST(IntegerChunk, WidthFollowsTheSpread) {
  EXPECT_EQ(round_trip({7, 7}).header().width, 0U);
  EXPECT_EQ(round_trip({-1000, -745}).header().width, 1U);
  EXPECT_EQ(round_trip({-1000, -744}).header().width, 2U);
  EXPECT_EQ(round_trip({INT64_MAX - 65536, INT64_MAX}).header().width, 4U);
  EXPECT_EQ(round_trip({INT64_MIN, INT64_MAX, kNull, kUnsure}).header().width, 8U);
}

TEST(IntegerChunk, MarkersTakeTwoCodes) {
  EXPECT_EQ(round_trip({0, 253, kNull, kUnsure}).header().width, 1U);
  EXPECT_EQ(round_trip({0, 254, kNull, kUnsure}).header().width, 2U);
  EXPECT_EQ(round_trip({INT64_MAX, kNull, kUnsure}).header().width, 1U);
}

TEST(IntegerChunk, RangeCoversWhatAConditionCouldKeep) {
  EXPECT_FALSE(round_trip({3, kNull, 9}).summary.range.overlaps({10, 20}));
  EXPECT_TRUE(round_trip({3, kNull, 9}).summary.range.overlaps({9, 20}));
  EXPECT_TRUE(round_trip({3, kUnsure}).summary.range.overlaps({10, 20}));
  EXPECT_FALSE(round_trip({kNull}).summary.range.overlaps({}));
}

TEST(IntegerChunk, AValueThatLooksLikeNullIsUnsure) {
  EXPECT_EQ(IntegerBuilder::known(kNull), kUnsure);
}

uint32_t width_with_entries(uint32_t entries) {
  TextBuilder builder;
  builder.append_null();
  builder.append("");
  builder.append_unsure();
  for (uint32_t row = 0; row < 2 * (entries - 3); ++row) builder.append(std::to_string(row / 2));
  const Chunk chunk(builder);
  EXPECT_EQ(chunk.text(0), "null");
  EXPECT_EQ(chunk.text(1), "");
  EXPECT_EQ(chunk.text(2), "unsure");
  for (uint32_t row = 0; row < 2 * (entries - 3); ++row)
    EXPECT_EQ(chunk.text(3 + row), std::to_string(row / 2));
  return chunk.header().width;
}

TEST(TextChunk, DictionaryWidensAndThenEnds) {
  EXPECT_EQ(width_with_entries(256), 1U);
  EXPECT_EQ(width_with_entries(257), 2U);
  EXPECT_EQ(width_with_entries(kMaxDictionaryEntries), 2U);
  EXPECT_EQ(width_with_entries(kMaxDictionaryEntries + 1), 0U);
}

TEST(TextChunk, DictionaryEndsEarlyIfNothingRepeats) {
  TextBuilder builder;
  for (int row = 0; row < 3000; ++row) builder.append(std::to_string(row));
  const Chunk chunk(builder);
  EXPECT_EQ(chunk.header().width, 0U);
  EXPECT_EQ(chunk.text(2999), "2999");
}

TEST(Matches, ComeBackAsHeapPositionsInHeapOrder) {
  PageLayout later;
  later.add_page(4, std::vector<uint16_t>{1, 2});
  later.add_page(5, {});
  later.add_page(9, std::vector<uint16_t>{3, 40});
  PageLayout between;
  between.add_page(6, std::vector<uint16_t>{1});
  const std::vector<BatchOrigin> layouts{{std::make_shared<PageLayout>(later), 0},
                                         {std::make_shared<PageLayout>(between), 0}};

  const std::vector<MatchGroup> groups =
      locate_matches({{1, 0, 1, 0}, {0, 0, 0b1110, 0b1000}}, layouts);
  std::vector<std::array<uint32_t, 4>> found;
  found.reserve(groups.size());
  for (const MatchGroup& group : groups)
    found.push_back({group.block, group.first_offset, group.tuples, group.rechecks});
  EXPECT_EQ(found, (decltype(found){{4, 2, 1, 0}, {6, 1, 1, 0}, {9, 3, 1, 0}, {9, 40, 1, 1}}));
  EXPECT_THROW(locate_matches({{1, 0, 0b10, 0}}, layouts), DeviceError);
}

}  // namespace
}  // namespace offload
