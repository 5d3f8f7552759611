// Turns an attribute's stored values into a column for the device.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "columns/integer_builder.h"
#include "columns/text_builder.h"
#include "pg/compat/base.h"

extern "C" {
#include <access/attnum.h>
}

namespace offload {

inline constexpr size_t kCacheLine = 64;  // the step of prefetching

// Where each tuple of a page stores the attribute, or null for NULL. A varlena is as it is on
// disk: it may have a short header, and be unaligned, compressed or out of line.
using StoredValues = std::span<const char* const>;

class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  // Runs in a memory context that is reset after each page. What a reader adds beyond the size of
  // the page itself comes out of `spare_bytes`; a value that does not fit becomes unsure.
  virtual void append(StoredValues values, size_t& spare_bytes) = 0;
  virtual void append_unsure() = 0;

  [[nodiscard]] virtual size_t max_bytes() const = 0;
  // Writes the chunk and starts afresh.
  virtual ChunkSummary flush(std::byte* target) = 0;
};

template <typename Builder>
class BuildingReader : public ColumnReader {
 public:
  void append_unsure() final {
    if constexpr (std::is_same_v<Builder, IntegerBuilder>) {
      *builder_.extend(1) = IntegerBuilder::kUnsure;
    } else {
      builder_.append_unsure();
    }
  }

  [[nodiscard]] size_t max_bytes() const final { return builder_.max_bytes(); }

  ChunkSummary flush(std::byte* target) final {
    const ChunkSummary summary = builder_.write(target);
    builder_.clear();
    return summary;
  }

 protected:
  Builder builder_;
};

// `Convert` maps a stored value to an integer, or to IntegerBuilder::kUnsure.
template <typename Convert>
class IntegerReader final : public BuildingReader<IntegerBuilder> {
 public:
  explicit IntegerReader(Convert convert) : convert_(std::move(convert)) {}

  void append(StoredValues values, size_t& /*spare_bytes*/) override {
    int64_t* target = builder_.extend(values.size());
    for (const char* value : values) {
      *target++ = value == nullptr ? IntegerBuilder::kNull : IntegerBuilder::known(convert_(value));
    }
  }

 private:
  Convert convert_;
};

struct HostExpression;

struct ColumnSource {
  AttrNumber attribute;
  // Names what the reader makes of the attribute. Equal forms must mean equal chunks.
  std::string form;
  std::function<std::unique_ptr<ColumnReader>()> make_reader;
  // If set, the reader is given this expression's values, and `attribute` is the first it reads.
  std::shared_ptr<const HostExpression> computed;
  // An optional condition that is false for rows that PostgreSQL would drop before it looked at the
  // value.
  std::shared_ptr<const HostExpression> precondition;
};

template <typename Convert>
ColumnSource integer_source(AttrNumber attribute, std::string form, Convert convert) {
  return {attribute, std::move(form),
          [convert] { return std::make_unique<IntegerReader<Convert>>(convert); }};
}

}  // namespace offload
