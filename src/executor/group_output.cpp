#include "executor/group_output.h"

#include <algorithm>
#include <memory>

#include "postgres/memory.h"

namespace offload {

GroupWriter::GroupWriter(GroupShape shape, const std::vector<OutputReader>& readers,
                         const GroupStore& store)
    : shape_(shape),
      readers_(readers),
      store_(store),
      merger_(shape),
      row_memory_(pg::make_scratch_context()) {}

void GroupWriter::add(std::span<const uint64_t> groups) {
  constexpr size_t kGroupsPerStep = 1024;
  while (!groups.empty()) {
    const size_t step = std::min(groups.size(), kGroupsPerStep * shape_.words);
    merger_.add(groups.first(step));
    groups = groups.subspan(step);
    if (merger_.is_full(get_hash_memory_limit())) flush();
  }
}

void GroupWriter::settle_with(GroupPool& pool) {
  for (;;) {
    const GroupPool::Exchange exchange = pool.exchange(merger_.groups());
    if (exchange.has_given) discard();
    if (exchange.taken.empty()) return;
    add(exchange.taken);
  }
}

void GroupWriter::flush() {
  const std::vector<uint64_t> groups = merger_.take();
  std::vector<Datum> values(readers_.size());
  const auto nulls = std::make_unique<bool[]>(readers_.size());
  const pg::MemoryScope scope(row_memory_);
  for (size_t start = 0; start < groups.size(); start += shape_.words) {
    pg::check_for_interrupts();
    const GroupRow row(shape_, std::span(groups).subspan(start, shape_.words));
    for (size_t index = 0; index < readers_.size(); ++index) {
      const std::optional<Datum> value = readers_[index](row);
      values[index] = value.value_or(0);
      nulls[index] = !value;
    }
    pg::call(tuplestore_putvalues, store_.rows, store_.descriptor, values.data(), nulls.get());
    MemoryContextReset(row_memory_);
  }
}

}  // namespace offload
