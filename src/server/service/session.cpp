#include "server/service/session.h"

#include <unistd.h>

#include <fstream>
#include "server/service/journal.h"
#include "server/service/require.h"

namespace offload {

Session::Answer Session::answer(Request request) {
  try {
    return std::visit([this](auto& message) { return handle(std::move(message)); }, request);
  } catch (const Error& error) {
    return fail(error.report(), Tally::DeviceFailed);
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
    if (scan_) scan_->tallies().add(cause);
    journal::keep_error(report.message + ": " + report.detail);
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
    status.cache_bytes += device->residency().reserved_bytes();
    status.scratch_bytes += device->scratch().allocated();
    std::ranges::copy(device->tallies().row().counts,
                      status.devices.emplace_back(DeviceStats{device->info().id}).counts.begin());
  }
  return {std::move(status)};
}

Session::Answer Session::handle(const ListDevices& /*request*/) {
  return {DeviceList{devices_.listing()}};
}

Session::Answer Session::handle(const OpenScan& request) {
  if (!scan_) scan_.emplace(devices_.find(request.device), request, is_abandoned_);
  const ProgramState state = scan_->program_state(request.wait_for_build);
  std::erase_if(claims_, [](const BuildQueue::Claim& claim) { return claim->is_over(); });
  if (request.will_wait && scan_->claim()) claims_.push_back(scan_->claim());
  return {state};
}

Session::Answer Session::handle(const Survey& request) {
  Surveyed surveyed;
  for (const auto& [devices, opening, sample] : request.scans) {
    for (const std::string& device : devices) {
      Scan scan(devices_.find(device), opening, is_abandoned_);
      surveyed.devices.push_back(
          {scan.program_state(false), opening.table ? scan.find_resident(sample) : Offers{}});
    }
  }
  return {std::move(surveyed)};
}

Session::Answer Session::handle(const LeaseBuffer& /*request*/) {
  const StreamBuffer& buffer = open_scan().lease_buffer(last_buffer_id_);
  last_buffer_id_ = buffer.id();
  return {BufferLease{buffer.id()}, &buffer.file()};
}

Session::Answer Session::handle(RunJob request) {
  if (const int64_t statement = open_scan().statement();
      statement != 0 && std::exchange(counted_statement_, statement) != statement)
    open_scan().tallies().add(Tally::Queries);
  return {open_scan().run(std::move(request))};
}

Session::Answer Session::handle(const FindResident& request) {
  return {open_scan().find_resident(request)};
}

Session::Answer Session::handle(const DescribePiece& request) {
  return {open_scan().pinned(request.piece).rows->contents};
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

Session::Answer Session::handle(const CloseScan& /*request*/) {
  scan_.reset();
  return {};
}

Session::Answer Session::handle(const AddTable& request) {
  open_scan().add_table(request.table);
  return {};
}

Session::Answer Session::handle(const CreateJoinTable& request) {
  require(request.shape.words > 0, "A join's rows have no key.");
  Device& device = devices_.find(request.device);
  const auto [id, table] =
      device.join_tables().add(std::make_shared<JoinTable>(device.scratch(), request));
  join_tables_.erase(request.replaces);
  join_tables_[id] = {&device, table};
  return {JoinTableState{id}};
}

Session::Answer Session::handle(const IndexJoinTable& request) {
  const auto& [device, table] = join_tables_.at(request.id);
  const Library& library = device->programs().library();
  const std::lock_guard lock(table->mutex);
  JobLane job(*device, is_abandoned_);
  try {
    return {table->index(job, library, device->info().compute_units)};
  } catch (const TooLarge&) {
    return {JoinTableState{.is_too_large = true}};
  }
}

Session::Answer Session::handle(const DropJoinTables& /*request*/) {
  join_tables_.clear();
  return {};
}

Scan& Session::open_scan() {
  if (!scan_)
    throw DeviceError({sqlstate::kProtocolViolation, "no scan is open on the compute server"});
  return *scan_;
}

}  // namespace offload
