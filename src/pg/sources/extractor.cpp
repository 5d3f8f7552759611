#include "pg/sources/extractor.h"

#include <algorithm>
#include <bit>

#include "pg/compat/memory.h"
#include "pg/sources/prefetcher.h"

namespace offload {
namespace {

constexpr size_t kFullBytes = kStreamBufferBytes * 2 / 3;
// The rest of the buffer is for what one page adds without asking.
constexpr size_t kSpareLimitBytes = kStreamBufferBytes * 7 / 8;

uintptr_t alignment_of(char code) {
  if (code == TYPALIGN_DOUBLE) return ALIGNOF_DOUBLE;
  if (code == TYPALIGN_INT) return ALIGNOF_INT;
  return code == TYPALIGN_SHORT ? ALIGNOF_SHORT : 1;
}

// Tuple data starts at a maximally aligned address, so addresses align as offsets do.
const char* align(const char* cursor, uintptr_t alignment) {
  return reinterpret_cast<const char*>(TYPEALIGN(alignment, cursor));
}

// Returns how many of a tuple's first attributes are present, or at least `limit`.
size_t leading_present(HeapTupleHeader header, size_t limit) {
  const size_t stored = HeapTupleHeaderGetNatts(header);
  if ((header->t_infomask & HEAP_HASNULL) == 0) return stored;
  size_t count = 0;
  while (count < std::min(limit, stored) && header->t_bits[count / 8] == UINT8_MAX) count += 8;
  return count < stored ? count + std::countr_one(header->t_bits[count / 8]) : stored;
}

}  // namespace

Extractor::Extractor(TupleDesc descriptor, const std::vector<ColumnSource>& sources)
    : descriptor_(descriptor), page_memory_(pg::make_scratch_context()) {
  for (const ColumnSource& source : sources) {
    ColumnReader* reader = readers_.emplace_back(source.make_reader()).get();
    if (source.computed) {
      evaluator_for(descriptor, source).add_reader(reader);
      preconditions_.resize(evaluators_.size(), source.precondition);
      continue;
    }
    for (int index = attributes_.size(); index < source.attribute; ++index) {
      const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, index);
      bool no_default = true;
      const Datum value = pg::call(getmissingattr, descriptor, index + 1, &no_default);
      Attribute& added =
          attributes_.emplace_back(Attribute{attribute->attlen, alignment_of(attribute->attalign),
                                             !no_default, attribute->attbyval, value});
      if (added.by_value)
        pg::call([&] { store_att_byval(&added.stored_default, value, added.length); });
    }
    attributes_[source.attribute - 1].columns.push_back({reader, source.precondition});
    ++prefetch_steps_;
  }
}

HostEvaluator& Extractor::evaluator_for(TupleDesc descriptor, const ColumnSource& source) {
  const auto found = std::ranges::find(evaluators_, source.computed.get(), &HostEvaluator::source);
  return found != evaluators_.end() ? *found
                                    : evaluators_.emplace_back(descriptor, source.computed);
}

void Extractor::add_page(const VisiblePage& page, bool is_kept) {
  Prefetcher next(page.next_contents, page.offsets.size());
  layout_.add_page(page.block, page.offsets);
  const size_t always_present = locate_tuples(page);
  const pg::MemoryScope scope(page_memory_);
  size_t spare_bytes = kSpareLimitBytes - std::min(kSpareLimitBytes, max_bytes());

  size_t steps_left = prefetch_steps_;
  const auto prefetch = [&] { next.advance(steps_left--, tuple_bytes_); };
  const auto read = [&](const Attribute& attribute) {
    for (const Column& column : attribute.columns) {
      prefetch();
      if (!is_kept && has_long_values_ && column.precondition) {
        read_wanted(column, page, spare_bytes);
      } else {
        column.reader->append({values_.data(), tuples_}, spare_bytes);
      }
    }
  };

  // While attributes are of fixed size and in every tuple, one offset serves all the tuples.
  size_t index = 0;
  size_t offset = 0;
  has_long_values_ = false;
  for (; index < attributes_.size() && index < always_present && attributes_[index].length > 0;
       ++index) {
    const Attribute& attribute = attributes_[index];
    offset = TYPEALIGN(attribute.alignment, offset);
    if (!attribute.columns.empty()) {
      for (size_t i = 0; i < tuples_; ++i) values_[i] = cursors_[i] + offset;
    }
    read(attribute);
    offset += attribute.length;
  }
  steps_left += attributes_.size() - index;
  for (; index < attributes_.size(); ++index, offset = 0) {
    prefetch();
    if (index < always_present) {
      step<false>(index, offset);
    } else {
      step<true>(index, offset);
    }
    read(attributes_[index]);
  }
  prefetch();
  if (tuples_ > 0 && evaluators_.empty())
    tuple_bytes_ = cursors_[0] + offset - reinterpret_cast<const char*>(headers_[0]);
  for (size_t at = 0; at < evaluators_.size(); ++at) {
    HostEvaluator::IsUnwanted test;
    if (!is_kept && preconditions_[at])
      test = [&](OffsetNumber row) { return is_unwanted(preconditions_[at], page, row); };
    evaluators_[at].add_page(page, spare_bytes, test);
  }
  MemoryContextReset(page_memory_);
}

void Extractor::add_nulls(BlockNumber block, size_t rows) {
  if (rows > values_.size()) throw std::length_error("page has too many rows");
  layout_.pages.push_back(
      {block, layout_.rows(), static_cast<uint32_t>(rows), LayoutPage::kConsecutive});
  values_.fill(nullptr);
  size_t spare_bytes = 0;
  for (const auto& reader : readers_) reader->append({values_.data(), rows}, spare_bytes);
}

bool Extractor::is_unwanted(const std::shared_ptr<const HostExpression>& precondition,
                            const VisiblePage& page, OffsetNumber offset) {
  const pg::MemoryScope scope(memory_);
  return testers_.try_emplace(precondition.get(), descriptor_, precondition)
      .first->second.rejects(page, offset);
}

void Extractor::read_wanted(const Column& column, const VisiblePage& page, size_t& spare_bytes) {
  size_t done = 0;
  for (size_t i = 0; i < tuples_; ++i) {
    if (!is_toasted(values_[i]) || !is_unwanted(column.precondition, page, page.offsets[i]))
      continue;
    column.reader->append({&values_[done], i - done}, spare_bytes);
    column.reader->append_unsure();
    done = i + 1;
  }
  column.reader->append({values_.data() + done, tuples_ - done}, spare_bytes);
}

// Returns how many leading attributes every tuple has.
size_t Extractor::locate_tuples(const VisiblePage& page) {
  tuples_ = page.offsets.size();
  Page contents = const_cast<Page>(page.contents);
  size_t always_present = attributes_.size();
  for (size_t i = 0; i < tuples_; ++i) {
    const size_t start = ItemIdGetOffset(PageGetItemId(contents, page.offsets[i]));

    auto* header = reinterpret_cast<HeapTupleHeader>(contents + start);
    headers_[i] = header;
    cursors_[i] = contents + start + header->t_hoff;
    always_present = std::min(always_present, leading_present(header, always_present));
  }

  return always_present;
}

// Finds one attribute in each tuple, `skip` bytes on from its cursor, and moves the cursor past it.
template <bool MayBeAbsent>
void Extractor::step(size_t index, size_t skip) {
  const Attribute& attribute = attributes_[index];
  const int length = attribute.length;
  const uintptr_t alignment = attribute.alignment;
  const size_t tuples = tuples_;
  has_long_values_ = length == -1 && attribute.has_default;
  for (size_t i = 0; i < tuples; ++i) {
    const char* value = cursors_[i] + skip;
    if constexpr (MayBeAbsent) {
      cursors_[i] = value;
      values_[i] = nullptr;
      if (index >= HeapTupleHeaderGetNatts(headers_[i])) {
        if (!attribute.has_default) continue;
        values_[i] = attribute.by_value ? reinterpret_cast<const char*>(&attribute.stored_default)
                                        : pg::bytes_at(attribute.stored_default);
        continue;
      }
      if ((headers_[i]->t_infomask & HEAP_HASNULL) != 0 && att_isnull(index, headers_[i]->t_bits))
        continue;
    }
    if (length > 0) {
      value = align(value, alignment);
      cursors_[i] = value + length;
    } else if (length == -1 && VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)) [[likely]] {
      cursors_[i] = value + VARSIZE_1B(value);
    } else if (length == -1) {
      // A short varlena is not padded, and padding is zero.
      if (!VARATT_NOT_PAD_BYTE(value)) value = align(value, alignment);
      cursors_[i] = value + VARSIZE_ANY(value);
      has_long_values_ = true;
    } else {
      cursors_[i] = value + strlen(value) + 1;
    }
    values_[i] = value;
  }
}

bool Extractor::is_full() const { return max_bytes() >= kFullBytes; }

size_t Extractor::max_bytes() const {
  size_t bytes = 0;
  for (const auto& reader : readers_) bytes += reader->max_bytes();
  return bytes;
}

void Extractor::flush(Batch& batch, std::span<std::byte> buffer, size_t& offset) {
  if (offset + max_bytes() > buffer.size()) throw std::logic_error("batch exceeds its buffer");
  batch.layout = std::exchange(layout_, {});
  for (const auto& reader : readers_) {
    const ChunkSummary summary = reader->flush(buffer.data() + offset);
    batch.chunks.push_back({static_cast<uint32_t>(offset), summary});
    offset += summary.bytes;
  }
}

}  // namespace offload
