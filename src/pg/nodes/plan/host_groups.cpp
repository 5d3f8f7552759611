#include "pg/nodes/plan/host_groups.h"

#include "pg/compat/memory.h"

extern "C" {
#include <utils/datum.h>
}

namespace offload {
namespace {

// With this bit among the null flags, the next word is a number that stands for all the keys.
constexpr int64_t kEscapedKeys = int64_t{1} << 62;
// A change of case can make a device's text this long.
constexpr size_t kMaxDeviceKeyBytes = 4 * kMaxTextBytes;
constexpr size_t kMapEntryBytes = 96;

template <typename Element>
Element* allocate(MemoryContext memory, size_t count) {
  return static_cast<Element*>(pg::call(MemoryContextAllocZero, memory, count * sizeof(Element)));
}

}  // namespace

HostGroups::KeyWords::KeyWords(const RowLayout& layout) : words(layout.shape.keys) {
  for (size_t word = 0; word < words.size(); ++word)
    words[word] = layout.texts[word] ? kNullCell : 0;
}

void HostGroups::KeyWords::set_long_text(uint32_t cell, std::string_view bytes) {
  words[cell] = static_cast<int64_t>(heap.size() << 32 | bytes.size());
  heap += bytes;
  heap.resize(TYPEALIGN(sizeof(int64_t), heap.size()));
}

HostGroup& HostGroups::find_or_add(const KeyWords& keys) {
  const std::string_view words(reinterpret_cast<const char*>(keys.words.data()),
                               std::span(keys.words).size_bytes());
  const auto [entry, is_new] =
      positions_.try_emplace(std::string(words) + keys.heap, groups_.size());
  if (!is_new) return groups_[entry->second];

  bytes_ += kMapEntryBytes + entry->first.size();
  HostGroup& group = groups_.emplace_back(
      HostGroup{nullptr, allocate<HostTotal>(memory_, lowered_.aggregates.size()),
                allocate<int64_t>(memory_, lowered_.layout.words())});
  std::ranges::copy(keys.words, group.words);
  if (keys.is_escaped) {
    group.words[1] = std::ssize(groups_);
  } else {
    group.heap = std::string_view(entry->first).substr(words.size());
  }
  group.words[lowered_.layout.shape.position_of(kHostGroup)] = std::ssize(groups_);
  return group;
}

HostGroups::KeyWords HostGroups::words_of(std::span<const NullableDatum> keys) const {
  KeyWords plain(lowered_.layout);
  KeyWords escaped(lowered_.layout);
  escaped.words[0] = kEscapedKeys;
  for (size_t key = 0; key < keys.size(); ++key) {
    const KeyCodec& codec = lowered_.keys[key].codec;
    if (keys[key].isnull) {
      plain.words[0] |= int64_t{1} << key;
      escaped.heap += "null ";
      continue;
    }
    const std::string bytes = codec.spell(keys[key].value, key > 0 ? keys[key - 1].value : 0);
    escaped.heap += format_text("{} {}", bytes.size(), bytes);
    if (!codec.words.empty() && bytes.size() == codec.words.size() * sizeof(int64_t)) {
      std::memcpy(&plain.words[codec.words.front().index], bytes.data(), bytes.size());
    } else if (codec.cell && bytes.size() <= kMaxDeviceKeyBytes) {
      plain.set_long_text(codec.cell->index, bytes);
    } else {
      escaped.is_escaped = true;
    }
  }
  return escaped.is_escaped ? escaped : plain;
}

HostGroup& HostGroups::group_for(std::span<const NullableDatum> keys) {
  HostGroup& group = find_or_add(words_of(keys));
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

void HostGroups::add_part(std::span<const int64_t> words, std::string_view heap) {
  const GroupShape shape = lowered_.layout.shape;
  const GroupRow row(shape, words, heap);
  KeyWords keys(lowered_.layout);
  keys.words[0] = words[0];
  for (const LoweredKey& key : lowered_.keys) {
    for (const GroupWord word : key.codec.words) keys.words[word.index] = row[word];
    if (const auto text = key.codec.cell ? row.text_at(*key.codec.cell) : std::nullopt)
      keys.set_long_text(key.codec.cell->index, *text);
  }
  HostGroup& group = find_or_add(keys);
  for (uint32_t word = shape.keys; word < shape.words; ++word) {
    const auto [total, more] = std::pair<uint64_t, uint64_t>(group.words[word], words[word]);
    group.words[word] =
        static_cast<int64_t>(word < shape.sums ? total + more : std::max(total, more));
  }
  for (size_t index = 0; index < lowered_.aggregates.size(); ++index) {
    const auto& read = lowered_.aggregates[index].read_part;
    if (const NullableDatum part = read ? read(row) : NullableDatum{0, true}; !part.isnull)
      add(group, index, {&part.value, 1});
  }
}

const HostGroup* HostGroups::of(std::span<const int64_t> words) const {
  const int64_t number = words[lowered_.layout.shape.position_of(kHostGroup)];
  return number == 0 ? nullptr : &groups_.at(number - 1);
}

}  // namespace offload
