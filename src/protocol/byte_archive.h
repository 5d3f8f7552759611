// Archives for cereal over plain strings. Its own go through a stream, with a virtual call for each
// field, which is a large part of a short query's time.
#pragma once

#include <cereal/cereal.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace offload {

class ByteWriter : public cereal::OutputArchive<ByteWriter, cereal::AllowEmptyClassElision> {
 public:
  // Appends to the string.
  explicit ByteWriter(std::string& bytes) : OutputArchive(this), bytes_(bytes) {}

  void write(const void* data, size_t size) { bytes_.append(static_cast<const char*>(data), size); }

 private:
  std::string& bytes_;
};

// Throws cereal::Exception if the bytes end too soon.
class ByteReader : public cereal::InputArchive<ByteReader, cereal::AllowEmptyClassElision> {
 public:
  explicit ByteReader(std::string_view bytes) : InputArchive(this), rest_(bytes) {}

  void expect(size_t size) const {
    if (size > rest_.size()) throw cereal::Exception("A length exceeds the message");
  }
  void read(void* data, size_t size) {
    expect(size);
    rest_.remove_prefix(rest_.copy(static_cast<char*>(data), size));
  }
  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

template <typename Number>
requires std::is_arithmetic_v<Number>
void save(ByteWriter& archive, const Number& number) { archive.write(&number, sizeof number); }

// Not every byte is a valid bool.
template <typename Number>
requires std::is_arithmetic_v<Number>
void load(ByteReader& archive, Number& number) {
  std::conditional_t<std::is_same_v<Number, bool>, uint8_t, Number> stored{};
  archive.read(&stored, sizeof stored);
  number = static_cast<Number>(stored);
}

template <typename Data>
void save(ByteWriter& archive, const cereal::BinaryData<Data>& bytes) {
  archive.write(bytes.data, bytes.size);
}

template <typename Data>
void load(ByteReader& archive, cereal::BinaryData<Data>& bytes) {
  archive.read(bytes.data, bytes.size);
}

template <typename Size>
void save(ByteWriter& archive, const cereal::SizeTag<Size>& tag) {
  archive(tag.size);
}

// No container has more elements than there are bytes left. That is checked before anything is
// allocated.
template <typename Size>
void load(ByteReader& archive, cereal::SizeTag<Size>& tag) {
  archive(tag.size);
  archive.expect(tag.size);
}

template <typename Value>
void save(ByteWriter& archive, const cereal::NameValuePair<Value>& named) {
  archive(named.value);
}

template <typename Value>
void load(ByteReader& archive, cereal::NameValuePair<Value>& named) {
  archive(named.value);
}

}  // namespace offload

CEREAL_SETUP_ARCHIVE_TRAITS(offload::ByteReader, offload::ByteWriter)
