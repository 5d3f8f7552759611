#include "pg/nodes/device_scan.h"

#include "common/stopwatch.h"
#include "pg/client/server.h"
#include "pg/nodes/argument_values.h"
#include "pg/nodes/column_ranges.h"

namespace offload {

DeviceScan::DeviceScan(const ScanContext& scan, const PlannedDevice& device,
                       std::unique_ptr<Connection> connection)
    : scan_(scan),
      device_(device),
      connection_(std::move(connection)),
      jobs_(*connection_, &scan.arguments,
            JobSizing(device, scan.plan.may_stop_early ? 1 : JobSizing::kFewRows)),
      feeder_(*connection_,
              {scan.lowered.columns, required_ranges(scan.lowered.pipeline, scan.arguments)},
              jobs_) {}

void DeviceScan::open() {
  OpenProgram request{device_.id, shape_for(device_)};
  Pipeline& pipeline = request.program.steps.emplace_back(Step{scan_.lowered.pipeline}).pipeline;
  pipeline.settled = settled_arguments(scan_.lowered.arguments, scan_.arguments);
  request.build = build_request(scan_.plan.device_is_forced, scan_.attempt);
  request.is_timed = scan_.is_timed;
  // The scan and its workers need the cores.
  connection_->set_spinning({});
  connection_->send(std::move(request));
}

// A round trip can take milliseconds while a query's workers have every core.
bool DeviceScan::is_ready() {
  if (scan_.attempt != nullptr) connection_->set_deadline(scan_.attempt->deadline());
  if (is_ready_) return true;
  if (is_asking_ && !connection_->has_reply()) return false;
  const Stopwatch waited;
  const bool was_open = std::exchange(is_open_, true);
  if (!was_open) open();
  if (was_open && !is_asking_) connection_->send(AskForKernels{scan_.plan.device_is_forced});
  const auto state = connection_->receive<ProgramState>();
  is_ready_ = state.ready;
  if (state.interprets && scan_.attempt != nullptr) scan_.attempt->interprets = true;
  scan_.counters[Counter::BuildNs] += waited.nanoseconds();
  // The scan does not wait at the first no, or each of many short scans would use up a connection.
  is_asking_ = was_open && !is_ready_;
  if (is_asking_) connection_->send(AskForKernels{true});
  if (!is_ready_) return false;

  connection_->send(StartStep{});
  feeder_.start_table(scan_.heap, 0, scan_.counters);
  return true;
}

void DeviceScan::close() {
  feeder_.free_memory();
  if (is_asking_) return;  // the connection is of no use to another scan
  jobs_.settle();
  connection_->send(CloseProgram{});
  recycle(std::move(connection_));
}

}  // namespace offload
