#pragma once

#include <unordered_map>

#include "pg/lower/plan/lowered_plan.h"

namespace offload {

// The groups of which the host has rows. Each goes to the device as a row of its keys and its
// number, so the device's group comes back for a recheck, and the host can then add what it has.
class HostGroups {
 public:
  HostGroups(const LoweredGroups& lowered, MemoryContext memory)
      : lowered_(lowered), memory_(memory) {}

  HostGroup& group_for(std::span<const NullableDatum> keys);
  void add(HostGroup& group, size_t aggregate, std::span<const Datum> inputs);
  // Takes a part of a group that an aggregate has split, or that has tied with the rest.
  void add_part(std::span<const int64_t> words, std::string_view heap);

  // Returns null unless the host has rows of that group.
  [[nodiscard]] const HostGroup* of(std::span<const int64_t> words) const;
  [[nodiscard]] const std::deque<HostGroup>& all() const { return groups_; }
  // Returns the bytes that are held outside the memory context.
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct KeyWords {
    explicit KeyWords(const RowLayout& layout);
    void set_long_text(uint32_t cell, std::string_view bytes);

    std::vector<int64_t> words;
    std::string heap;
    // Some key has no words. The heap then only tells such groups apart.
    bool is_escaped = false;
  };

  [[nodiscard]] KeyWords words_of(std::span<const NullableDatum> keys) const;
  HostGroup& find_or_add(const KeyWords& keys);

  const LoweredGroups& lowered_;
  MemoryContext memory_;
  std::deque<HostGroup> groups_;
  std::unordered_map<std::string, size_t> positions_;
  size_t bytes_ = 0;
};

}  // namespace offload
