#include "pg/nodes/cache_filling.h"

#include "pg/client/server.h"
#include "pg/lower/lowering.h"
#include "pg/nodes/segment_owners.h"
#include "pg/nodes/table_feeder.h"

extern "C" {
#include <nodes/makefuncs.h>
}

namespace offload {

std::vector<ColumnSource> sources_of_attribute(Relation relation, AttrNumber number) {
  const FormData_pg_attribute* attribute = TupleDescAttr(RelationGetDescr(relation), number - 1);
  Lowering lowering(1);
  lowering.lower(pg::as<Expr>(pg::call(makeVar, 1, number, attribute->atttypid,
                                       attribute->atttypmod, attribute->attcollation, 0)));
  return lowering.scan().columns;
}

std::vector<ColumnSource> sources_of_table(Relation relation) {
  std::vector<ColumnSource> sources;
  for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(relation); ++number) {
    if (TupleDescAttr(RelationGetDescr(relation), number - 1)->attisdropped) continue;
    try {
      std::ranges::move(sources_of_attribute(relation, number), std::back_inserter(sources));
    } catch (const Declined&) {
      // Nobody has asked for this column by name.
    }
  }
  return sources;
}

size_t fill_segments(const HeapScan& heap, const PlannedDevice& device,
                     const std::vector<ColumnSource>& columns,
                     std::span<const SegmentNumber> segments, FillProgress& progress,
                     const FillSlice* slice) {
  if (segments.empty()) return 0;
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  connection->ask<ProgramState>(OpenProgram{device.id});
  JobPipe jobs(*connection, nullptr, JobSizing(device));
  const auto is_late = [&] { return slice != nullptr && Deadline::clock::now() >= slice->until; };
  const auto check_room = [&] {
    if (slice != nullptr && jobs.is_cache_full()) throw FillEnded{};
  };
  // A segment of long values can take many seconds.
  const auto check = [&] {
    check_room();
    if (is_late() && slice->must_give_way()) throw FillEnded{};
  };
  TableFeeder feeder(
      *connection,
      {.columns = columns, .fill = progress.reason, .end = segments.back() + 1, .check = check},
      jobs);
  ScanCounters counters;
  feeder.start_table(heap, 0, counters);
  progress.device = device.id;
  size_t done = 0;
  for (; done < segments.size() && (done == 0 || !is_late()); ++done) {
    pg::check_for_interrupts();
    while (!jobs.wants_more()) jobs.take();
    if (done == 0 || jobs.has_enough()) {
      jobs.send();
      connection->send(progress);
    }
    feeder.add_segment(segments[done]);
    progress.pages_done += segment_pages(segments[done], heap.blocks).size();
  }
  jobs.send();
  jobs.settle();
  check_room();
  feeder.free_memory();
  connection->send(progress);
  connection->send(CloseProgram{});
  recycle(std::move(connection));
  return done;
}

void fill_cache(const HeapScan& heap, const std::vector<PlannedDevice>& devices,
                const std::vector<ColumnSource>& columns, FillProgress& progress) {
  // A device that has filled up is passed over the next time.
  for (size_t pass = 0; pass < devices.size(); ++pass) {
    const std::vector<uint8_t> owners = assign_segments({.devices = devices}, heap, columns);
    for (size_t device = 0; device < devices.size(); ++device) {
      std::vector<SegmentNumber> own;
      for (SegmentNumber segment = 0; segment < owners.size(); ++segment) {
        if (owners[segment] == device) own.push_back(segment);
      }
      fill_segments(heap, devices[device], columns, own, progress);
    }
  }
}

}  // namespace offload
