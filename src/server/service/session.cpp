#include "server/service/session.h"

#include <unistd.h>

#include <fstream>

#include "protocol/codec.h"
#include "server/service/journal.h"
#include "server/service/require.h"

namespace offload {

Session::Answer Session::answer(Request request) {
  try {
    return std::visit([this](auto& message) { return this->handle(std::move(message)); }, request);
  } catch (const Error& error) {
    return fail(error.report(), Tally::DeviceFailed);
  } catch (const TooLarge& refusal) {
    return fail({sqlstate::kProgramLimitExceeded, refusal.reason,
                 run_ ? describe_relation_bytes(run_->relation_bytes()) : ""},
                Tally::OutOfMemory);
  } catch (const cl::Error& error) {
    if (is_out_of_memory(error))
      return fail({sqlstate::kOutOfMemory, "OpenCL device is out of memory", describe(error) + "."},
                  Tally::OutOfMemory);
    Answer last = fail({sqlstate::kSystemError, "OpenCL device failed", describe(error) + "."},
                       Tally::DeviceFailed);
    last.is_fatal = true;
    return last;
  } catch (const std::exception& error) {
    return fail({sqlstate::kSystemError, "compute server failed", std::string(error.what()) + "."},
                Tally::DeviceFailed);
  }
}

Session::Answer Session::fail(Report report, Tally cause) {
  if (!is_abandoned_()) {
    if (run_) run_->device().tallies().add(cause);
    journal::keep_error(report.message + (report.detail.empty() ? "" : ": ") + report.detail);
  }
  return {std::move(report)};
}

Session::Answer Session::handle(const GetStatus& request) {
  if (request.resets_stats) journal::reset_stats();
  ServerStatus status{getpid()};
  journal::describe(status);
  std::ifstream("/proc/self/statm") >> status.memory_bytes >> status.memory_bytes;
  status.memory_bytes *= getpagesize();
  for (const auto& device : devices_.usable()) {
    DeviceStats& stats = status.devices.emplace_back(DeviceStats{device->info().id});
    std::ranges::copy(device->tallies().row().counts, stats.counts.begin());
    stats.budget_bytes = device->memory().limit();
    stats.cache_bytes = device->arena().device_bytes();
    stats.scratch_bytes = device->scratch().allocated();
    stats.overflow_bytes = device->arena().overflow_bytes();
  }
  return {std::move(status)};
}

Session::Answer Session::handle(const ListDevices& /*request*/) {
  return {DeviceList{devices_.listing()}};
}

Session::Answer Session::handle(const Survey& request) {
  Surveyed surveyed;
  for (const auto& [table, sample] : request.tables) {
    for (const std::string& id : request.devices) {
      TableFeed feed(devices_.find(id));
      feed.add_table({table});
      surveyed.found.push_back(feed.find_resident(sample));
    }
  }
  return {std::move(surveyed)};
}

Session::Answer Session::handle(const ListResident& request) {
  ResidentColumns found;
  for (const auto& device : devices_.usable()) {
    for (ResidentColumn& column : device->residency().list(request.database)) {
      column.device = device->info().id;
      found.columns.push_back(std::move(column));
    }
  }
  return {std::move(found)};
}

Session::Answer Session::handle(const EvictTable& request) {
  Evicted evicted;
  for (const auto& device : devices_.usable())
    evicted.bytes += device->residency().evict(request.file);
  return {evicted};
}

Session::Answer Session::handle(QueueFills request) {
  FillQueue::of_server().add(std::move(request.fills));
  return {};
}

Session::Answer Session::handle(const TakeFill& request) {
  return {TakenFill{FillQueue::of_server().take(request.database)}};
}

Session::Answer Session::handle(FillProgress request) {
  FillQueue::of_server().note_progress(this, std::move(request));
  return {};
}

Session::Answer Session::handle(const ListFills& /*request*/) {
  return {FillList{FillQueue::of_server().list()}};
}

Session::Answer Session::handle(OpenProgram request) {
  require(!run_, "A program is open already.");
  Device& device = devices_.find(request.device);
  run_ = ProgramRun::open(device, std::move(request));
  feed_.emplace(device);
  return {run_->kernels(run_->build().waits, is_abandoned_)};
}

Session::Answer Session::handle(const AskForKernels& request) {
  return {run().kernels(request.waits, is_abandoned_)};
}

Session::Answer Session::handle(const Synchronize& /*request*/) { return {Synchronized{}}; }

Session::Answer Session::handle(const JoinProgram& request) {
  require(!run_, "A program is open already.");
  run_ = ProgramRun::find(request.name);
  feed_.emplace(run_->device());
  // The statement was counted for the connection that opened the program.
  counted_statement_ = run_->build().statement;
  return {};
}

Session::Answer Session::handle(const CloseProgram& /*request*/) {
  if (run_ && run_->device().info().is_gpu) lingers_ = run_->spin();
  feed_.reset();
  run_.reset();
  return {};
}

Session::Answer Session::handle(StartStep request) {
  feed().forget_tables();
  run().start_step(std::move(request));
  return {};
}

Session::Answer Session::handle(const AddTable& request) {
  feed().add_table(request);
  return {};
}

Session::Answer Session::handle(const LeaseBuffer& /*request*/) {
  const StreamBuffer& buffer = feed().lease_buffer(last_buffer_id_);
  last_buffer_id_ = buffer.id();
  return {BufferLease{buffer.id()}, &buffer.file()};
}

Session::Answer Session::handle(const FindResident& request) {
  return {feed().find_resident(request)};
}

Session::Answer Session::handle(const DescribeRowGroup& request) {
  return {feed().pinned(request.row_group).rows->layout};
}

Session::Answer Session::handle(RunJob request) {
  if (const int64_t statement = run().build().statement;
      statement != 0 && std::exchange(counted_statement_, statement) != statement)
    run().device().tallies().add(Tally::Queries);
  return {run().run_job(std::move(request), feed(), is_abandoned_)};
}

Session::Answer Session::handle(const FetchRechecks& /*request*/) {
  return {run().fetch_rechecks(is_abandoned_)};
}

Session::Answer Session::handle(const FetchTies& /*request*/) {
  return {run().fetch_ties(is_abandoned_)};
}

Session::Answer Session::handle(AddRows request) {
  run().add_rows(std::move(request.rows), is_abandoned_);
  return {};
}

Session::Answer Session::handle(const CopyRelation& request) {
  run().copy_relation(request, is_abandoned_);
  return {Synchronized{}};
}

Session::Answer Session::handle(const LookUp& request) {
  return {run().look_up(request, is_abandoned_)};
}

Session::Answer Session::handle(const FetchRows& request) {
  return {run().fetch_rows(request, is_abandoned_)};
}

ProgramRun& Session::run() {
  if (!run_)
    throw DeviceError({sqlstate::kProtocolViolation, "no program is open on the compute server"});
  return *run_;
}

TableFeed& Session::feed() {
  run();
  return *feed_;
}

}  // namespace offload
