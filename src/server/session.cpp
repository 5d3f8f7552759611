#include "server/session.h"

namespace offload {

Session::Answer Session::answer(Request request) {
  try {
    return std::visit([this](auto& message) { return handle(std::move(message)); }, request);
  } catch (const Error& error) {
    return {error.report()};
  } catch (const cl::Error& error) {
    if (is_out_of_memory(error)) {
      return {
          Report{sqlstate::kOutOfMemory, "OpenCL device is out of memory", describe(error) + "."}};
    }
    return {Report{sqlstate::kSystemError, "OpenCL device failed", describe(error) + "."}};
  } catch (const std::exception& error) {
    return {
        Report{sqlstate::kSystemError, "compute server failed", std::string(error.what()) + "."}};
  }
}

Session::Answer Session::handle(const ListDevices& /*request*/) {
  return {DeviceList{devices_.listing()}};
}

Session::Answer Session::handle(const OpenScan& request) {
  if (!scan_) scan_.emplace(devices_.find(request.device), request);
  return {ProgramState{scan_->is_ready(request.wait_for_build)}};
}

Session::Answer Session::handle(const LeaseBuffer& /*request*/) {
  const StreamBuffer& buffer = open_scan().lease_buffer(last_buffer_id_);
  last_buffer_id_ = buffer.id();
  return {BufferLease{buffer.id()}, &buffer.file()};
}

Session::Answer Session::handle(const RunJob& request) { return {open_scan().run(request)}; }

Session::Answer Session::handle(const CloseScan& /*request*/) {
  scan_.reset();
  return {};
}

Scan& Session::open_scan() {
  if (!scan_)
    throw DeviceError({sqlstate::kProtocolViolation, "no scan is open on the compute server"});
  return *scan_;
}

}  // namespace offload
