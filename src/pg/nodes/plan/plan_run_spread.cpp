// A step of a PlanRun whose table is split among several devices. The others get copies of its
// build sides, and their rows go to the first device's target.
#include "pg/client/server.h"
#include "pg/nodes/column_ranges.h"
#include "pg/nodes/plan/plan_run.h"
#include "pg/nodes/scan_context.h"
#include "pg/nodes/segment_owners.h"

namespace offload {
namespace {

struct Helper {
  std::unique_ptr<Connection> connection;
  uint64_t name;
};

// Returns nothing unless the device can run the program now.
std::optional<Helper> open_helper(OpenProgram request, const PlannedDevice& device) {
  Helper helper{connect_to_server(request.build.waits ? Patience::Wait : Patience::None),
                next_program_name()};
  request.device = device.id;
  request.shape = shape_for(device);
  request.name = helper.name;
  if (!helper.connection || !helper.connection->ask<ProgramState>(std::move(request)).ready)
    return std::nullopt;
  return helper;
}

}  // namespace

bool PlanRun::feed_spread(size_t position, HostStep& host, std::span<const FedTable> tables) {
  const LoweredStep& step = run_.plan.steps[position];
  const Step& program_step = run_.plan.program.steps[position];
  const ArgumentBlock& arguments = arguments_[position].block();
  const auto heap_of = [&](const FedTable& table) {
    return run_.heap(step.leaf->as<ScanOperator>()->tables[table.number]);
  };

  ScanPlan spread{.devices = {run_.device}};
  std::vector<Connection*> connections{&run_.connection};
  std::vector<Helper> helpers;
  run_.connection.ask<Synchronized>(Synchronize{});
  for (const PlannedDevice& device : around_.helpers) {
    std::optional<Helper> helper = open_helper(opened_.value(), device);
    if (!helper) continue;
    Connection& connection = *helpers.emplace_back(std::move(*helper)).connection;
    connection.set_deadline(run_.connection.deadline());
    std::set<RelationId> built;
    for (const IndexKey& probe : program_step.probes) {
      if (built.insert(probe.relation).second)
        connection.ask<Synchronized>(CopyRelation{run_.name, probe.relation});
    }
    connection.send(StartStep{static_cast<uint32_t>(position), arguments.words()});
    spread.devices.push_back(device);
    connections.push_back(&connection);
  }

  std::deque<TableClaims> claims;
  for (size_t index = 0; index < connections.size(); ++index) {
    claims.emplace_back(
        *connections[index],
        FeedRequest{step.scan.columns, required_ranges(program_step.pipeline, arguments)},
        JobSizing(spread.devices[index]), tables, heap_of);
  }
  SegmentCounter next = 0;
  for (const FedTable& table : tables) {
    for (const uint8_t owner : assign_segments(spread, heap_of(table), step.scan.columns))
      claims[owner].feed(next, TableClaims::Claim::OneSegment);
  }
  std::ranges::for_each(claims, &TableClaims::send);

  StepCounters& counters = around_.counters[position];
  for (size_t index = 0; index < connections.size(); ++index) {
    claims[index].wait(true);
    claims[index].add_to(counters.jobs, counters.tables);
  }
  if (counters.jobs.counted[program_step.pipeline.sink_counter()] > kMaxSummedRows)
    throw Fallback{"its groups have too many rows"};
  for (size_t index = 0; index < connections.size(); ++index) {
    if (claims[index].take_rechecks() && !settle_rechecks(position, host, *connections[index]))
      return false;
  }
  for (Helper& helper : helpers) {
    run_.connection.ask<Synchronized>(CopyRelation{helper.name, program_step.target.value()});
    helper.connection->send(CloseProgram{});
    recycle(std::move(helper.connection));
  }
  return true;
}

}  // namespace offload
