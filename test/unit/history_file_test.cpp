#include "optimizer/history_file.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

namespace offload {
namespace {

class HistoryFiles : public testing::Test {
 protected:
  // Each has locks of its own, as another backend's would.
  [[nodiscard]] HistoryFile open_again() const {
    const std::string path = "/proc/self/fd/" + std::to_string(raw.get());
    return HistoryFile(Descriptor(open(path.c_str(), O_RDWR)));
  }

  static ShapeKey key(uint64_t shape) { return {1, 2, 3, shape}; }

  static bool add_call(HistoryFile& to, const ShapeKey& key) {
    return to.change(key, [](QueryHistory& history) { history.record({.elapsed_ns = 1}); });
  }

  [[nodiscard]] off_t size() const { return lseek(raw.get(), 0, SEEK_END); }

  Descriptor raw{memfd_create("history", 0)};
  HistoryFile file = open_again();
};

TEST_F(HistoryFiles, OthersFindAShapeOnlyByItsWholeKey) {
  add_call(file, key(4));
  add_call(file, key(4));
  const HistoryFile other = open_again();
  EXPECT_EQ(other.find(key(4)).calls(), 2);
  for (const ShapeKey& near : {ShapeKey{9, 2, 3, 4}, {1, 9, 3, 4}, {1, 2, 9, 4}, {1, 2, 3, 9}})
    EXPECT_EQ(other.find(near).calls(), 0);
  ASSERT_EQ(other.entries().size(), 1);
  EXPECT_EQ(other.entries()[0].key, key(4));
}

TEST_F(HistoryFiles, AFloodOfShapesIsBoundedAndSparesThoseThatRepeat) {
  constexpr uint64_t kRepeated = 200;
  for (uint64_t call = 0; call < 2 * kRepeated; ++call) add_call(file, key(call / 2));
  for (uint64_t shape = kRepeated; shape < 5 * HistoryFile::kEntries; ++shape) {
    add_call(file, key(shape));
    ASSERT_EQ(file.find(key(shape)).calls(), 1);
  }
  EXPECT_LE(file.entries().size(), HistoryFile::kEntries);
  EXPECT_LT(size(), 9 << 20);
  for (uint64_t shape = 0; shape < kRepeated; ++shape) EXPECT_EQ(file.find(key(shape)).calls(), 2);
}

TEST_F(HistoryFiles, ADamagedEntryIsAbsentAndCanBeReplaced) {
  add_call(file, key(1));
  const off_t end = size();
  ASSERT_EQ(pwrite(raw.get(), "damage", 6, end - 900), 6);
  EXPECT_EQ(file.find(key(1)).calls(), 0);
  EXPECT_TRUE(file.entries().empty());
  add_call(file, key(1));
  EXPECT_EQ(file.find(key(1)).calls(), 1);

  ASSERT_EQ(ftruncate(raw.get(), end - 900), 0);
  EXPECT_TRUE(file.entries().empty());
}

TEST_F(HistoryFiles, AFileOfGarbageIsEmpty) {
  const std::string garbage(9 << 20, '\xab');
  ASSERT_EQ(write(raw.get(), garbage.data(), garbage.size()), std::ssize(garbage));
  EXPECT_TRUE(file.entries().empty());
  add_call(file, key(1));
  EXPECT_EQ(file.find(key(1)).calls(), 1);
}

TEST_F(HistoryFiles, AChangeHoldsUpNobody) {
  HistoryFile other = open_again();
  add_call(file, key(1));
  file.change(key(1), [&](QueryHistory&) {
    EXPECT_FALSE(add_call(other, key(1)));
    EXPECT_EQ(other.find(key(1)).calls(), 1);
    EXPECT_TRUE(add_call(other, key(2)));
  });
  EXPECT_TRUE(add_call(other, key(1)));
  EXPECT_EQ(file.find(key(1)).calls(), 2);
}

TEST_F(HistoryFiles, AChangeThatThrowsLeavesNoLock) {
  EXPECT_THROW(file.change(key(1), [](QueryHistory&) { throw std::bad_alloc(); }), std::bad_alloc);
  HistoryFile other = open_again();
  EXPECT_TRUE(add_call(other, key(1)));
}

TEST_F(HistoryFiles, ClearingForgetsForEveryone) {
  add_call(file, key(1));
  open_again().clear();
  EXPECT_TRUE(file.entries().empty());
  add_call(file, key(1));
  EXPECT_EQ(file.find(key(1)).calls(), 1);
}

TEST_F(HistoryFiles, TheEpochIsSharedAndHarmsNoEntry) {
  add_call(file, key(1));
  const uint64_t before = file.epoch();
  open_again().advance_epoch();
  EXPECT_NE(file.epoch(), before);
  EXPECT_EQ(file.find(key(1)).calls(), 1);
}

}  // namespace
}  // namespace offload
