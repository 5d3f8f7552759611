#include "pg/nodes/plan/table_claims.h"

namespace offload {

TableClaims::TableClaims(Connection& connection, FeedRequest request, JobSizing sizing,
                         std::span<const FedTable> tables,
                         std::function<HeapScan(const FedTable&)> open)
    : tables_(tables),
      open_(std::move(open)),
      jobs_(connection, nullptr, sizing),
      feeder_(connection, std::move(request), jobs_),
      counters_(tables.size()) {}

SegmentNumber TableClaims::move_to(SegmentNumber segment) {
  const size_t index =
      std::ranges::upper_bound(tables_, segment, {}, &FedTable::end) - tables_.begin();
  const FedTable& table = tables_[index];
  if (started_.empty() || started_.back().first != index) {
    HeapScan heap = open_(table);
    heap.blocks = table.blocks;
    feeder_.start_table(heap, table.number, counters_[index]);
    started_.emplace_back(index, heap.relation);
  }
  return segment - (table.end - segment_count(table.blocks));
}

double TableClaims::pages_to_read(SegmentNumber next) {
  if (next >= tables_.back().end) return 0;
  const SegmentNumber segment = move_to(next);
  if (!feeder_.releases_earlier(segment)) return 0;
  const double share = feeder_.share_to_read(segment);
  if (share == 0) return 0;
  double pages = -static_cast<double>(segment) * kSegmentBlocks;
  for (const FedTable& table : tables_.subspan(started_.back().first)) pages += table.blocks;
  return pages * share;
}

bool TableClaims::feed(SegmentCounter& next, Claim claim) {
  pg::check_for_interrupts();
  while (!jobs_.wants_more()) take_result();
  const SegmentNumber segment = next++;
  if (segment >= tables_.back().end) return false;
  const SegmentNumber own = move_to(segment);
  feeder_.add_segment(own);
  const uint32_t more = claim == Claim::OneSegment ? 0 : feeder_.resident_after(own);
  if (SegmentNumber after = segment + 1;
      more != 0 && next.compare_exchange_strong(after, after + more))
    feeder_.add_resident(own + 1, more);
  if (jobs_.has_enough()) jobs_.send();
  return true;
}

void TableClaims::wait(bool all) {
  if (all) jobs_.send();
  while (jobs_.is_busy()) take_result();
}

void TableClaims::add_to(JobTotals& totals, std::vector<ScanCounters>& counters) const {
  totals.add(totals_);
  for (size_t index = 0; index < tables_.size(); ++index)
    counters[tables_[index].number].add_atomically(counters_[index]);
}

void TableClaims::take_result() {
  const JobResult result = jobs_.take().result;
  totals_.add(result);
  rechecks_ = result.rechecks;
  for (size_t table = 0; table < result.rows.size(); ++table) {
    const auto& [index, relation] = started_.at(table);
    counters_[index][Counter::Read] += result.rows[table];
    count_rows_read(relation, result.rows[table]);
  }
}

}  // namespace offload
