#include "pg/nodes/plan/host_groups.h"

#include "pg/compat/memory.h"

extern "C" {
#include <utils/datum.h>
}

namespace offload {
namespace {

// With this among the null flags, the next word is a number that stands for all the keys.
constexpr int64_t kEscapedKeys = int64_t{1} << 62;
constexpr size_t kMapEntryBytes = 96;

template <typename Element>
Element* allocate(MemoryContext memory, size_t count) {
  return static_cast<Element*>(pg::call(MemoryContextAllocZero, memory, count * sizeof(Element)));
}

}  // namespace

HostGroup& HostGroups::find_or_add(std::vector<int64_t> words, const std::string& spelling) {
  std::string key(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes());
  const auto [entry, is_new] = positions_.try_emplace(key + spelling, groups_.size());
  if (!is_new) return groups_[entry->second];

  bytes_ += kMapEntryBytes + entry->first.size();
  HostGroup& group = groups_.emplace_back(
      HostGroup{nullptr, allocate<HostTotal>(memory_, lowered_.aggregates.size()),
                allocate<int64_t>(memory_, lowered_.shape.words)});
  if (!spelling.empty()) words[1] = std::ssize(groups_);
  std::ranges::copy(words, group.words);
  group.words[lowered_.shape.position_of(kHostGroup)] = std::ssize(groups_);
  return group;
}

HostGroup& HostGroups::group_for(std::span<const NullableDatum> keys) {
  std::vector<int64_t> words(lowered_.shape.keys);
  std::string spelling;
  bool has_words = true;
  for (size_t key = 0; key < keys.size(); ++key) {
    const KeyCodec& codec = lowered_.keys[key].codec;
    const std::string bytes =
        keys[key].isnull ? "" : codec.spell(keys[key].value, key > 0 ? keys[key - 1].value : 0);
    spelling += format_text("{} {}", bytes.size(), bytes);
    if (keys[key].isnull) {
      words[0] |= int64_t{1} << key;
    } else if (bytes.size() == codec.words.size() * sizeof(int64_t)) {
      std::memcpy(&words[codec.words.front().index], bytes.data(), bytes.size());
    } else {
      has_words = false;
    }
  }
  if (has_words && std::ranges::count(words, static_cast<int64_t>(kKeyMask)) == 0) {
    spelling.clear();
  } else {
    std::ranges::fill(words, 0);
    words[0] = kEscapedKeys;
  }

  HostGroup& group = find_or_add(std::move(words), spelling);
  if (group.keys != nullptr) return group;
  group.keys = allocate<NullableDatum>(memory_, keys.size());
  const pg::MemoryScope scope(memory_);
  for (size_t key = 0; key < keys.size(); ++key) {
    const RawFormat format = lowered_.keys[key].storage;
    group.keys[key] = keys[key];
    if (!keys[key].isnull)
      group.keys[key].value = pg::call(datumCopy, keys[key].value, format.by_value, format.length);
  }
  return group;
}

void HostGroups::add(HostGroup& group, size_t aggregate, std::span<const Datum> inputs) {
  ++group.totals[aggregate].count;
  lowered_.aggregates[aggregate].add(group.totals[aggregate], inputs, memory_);
}

void HostGroups::add_part(std::span<const int64_t> words) {
  const GroupShape shape = lowered_.shape;
  std::vector<int64_t> keys(words.begin(), words.begin() + shape.keys);
  for (const LoweredAggregate& aggregate : lowered_.aggregates) {
    for (const GroupWord word : aggregate.splitting_keys) keys[word.index] = 0;
  }
  HostGroup& group = find_or_add(std::move(keys));
  for (uint32_t word = shape.keys; word < shape.words; ++word) {
    const auto [total, more] = std::pair<uint64_t, uint64_t>(group.words[word], words[word]);
    group.words[word] =
        static_cast<int64_t>(word < shape.sums ? total + more : std::max(total, more));
  }
  for (size_t index = 0; index < lowered_.aggregates.size(); ++index) {
    const auto& read = lowered_.aggregates[index].read_part;
    if (const NullableDatum part = read ? read({shape, words}) : NullableDatum{0, true};
        !part.isnull)
      add(group, index, {&part.value, 1});
  }
}

const HostGroup* HostGroups::of(std::span<const int64_t> words) const {
  const int64_t number = words[lowered_.shape.position_of(kHostGroup)];
  return number == 0 ? nullptr : &groups_.at(number - 1);
}

}  // namespace offload
