#include "pg/nodes/cache_filling.h"

#include "pg/client/server.h"
#include "pg/lower/lowering.h"
#include "pg/nodes/segment_owners.h"
#include "pg/nodes/table_feeder.h"

extern "C" {
#include <nodes/makefuncs.h>
}

namespace offload {
namespace {

void fill_device(const HeapScan& heap, const PlannedDevice& device,
                 const std::vector<ColumnSource>& columns,
                 const std::function<bool(SegmentNumber)>& is_own) {
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  connection->ask<ProgramState>(OpenProgram{device.id});
  JobPipe jobs(*connection, nullptr, JobSizing(device));
  TableFeeder feeder(*connection, {.columns = columns, .only_fills_cache = true}, jobs);
  ScanCounters counters;
  feeder.start_table(heap, 0, counters);
  for (SegmentNumber segment = 0; segment < segment_count(heap.blocks); ++segment) {
    pg::check_for_interrupts();
    while (!jobs.wants_more()) jobs.take();
    if (is_own(segment)) feeder.add_segment(segment);
    if (jobs.has_enough()) jobs.send();
  }
  jobs.send();
  jobs.settle();
  feeder.free_memory();
  connection->send(CloseProgram{});
  recycle(std::move(connection));
}

}  // namespace

std::vector<ColumnSource> sources_of_attribute(Relation relation, AttrNumber number) {
  const FormData_pg_attribute* attribute = TupleDescAttr(RelationGetDescr(relation), number - 1);
  Lowering lowering(1);
  lowering.lower(pg::as<Expr>(pg::call(makeVar, 1, number, attribute->atttypid,
                                       attribute->atttypmod, attribute->attcollation, 0)));
  return lowering.scan().columns;
}

void fill_cache(const HeapScan& heap, const std::vector<PlannedDevice>& devices,
                const std::vector<ColumnSource>& columns, SegmentNumber first, SegmentNumber end) {
  // A device that has filled up is passed over the next time.
  for (size_t pass = 0; pass < devices.size(); ++pass) {
    const std::vector<uint8_t> owners = assign_segments({.devices = devices}, heap, columns);
    for (size_t device = 0; device < devices.size(); ++device) {
      const auto is_own = [&](SegmentNumber segment) {
        return segment >= first && segment < end && (owners.empty() || owners[segment] == device);
      };
      fill_device(heap, devices[device], columns, is_own);
    }
  }
}

}  // namespace offload
