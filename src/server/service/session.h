#pragma once

#include <optional>

#include "protocol/messages.h"
#include "server/device/device_set.h"
#include "server/exec/program_run.h"
#include "server/service/fill_queue.h"

namespace offload {

// Answers the requests of one connection.
class Session {
 public:
  struct Answer {
    std::optional<Reply> reply;
    const Descriptor* attached = nullptr;
    bool is_fatal = false;  // a driver that has failed is not trusted again
  };

  Session(const DeviceSet& devices, std::function<bool()> is_abandoned)
      : devices_(devices), is_abandoned_(std::move(is_abandoned)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { FillQueue::of_server().forget(this); }

  // Failures come back as a Report.
  Answer answer(Request request);
  // For how long the next request is worth polling for. Just after a GPU's program that is the
  // next program, as clients tend to send their queries in a row.
  std::chrono::microseconds spin() { return run_ ? run_->spin() : std::exchange(lingers_, {}); }

 private:
  Answer handle(const ListDevices& request);
  Answer handle(const Survey& request);
  Answer handle(const ListResident& request);
  Answer handle(const EvictTable& request);
  Answer handle(const GetStatus& request);
  static Answer handle(QueueFills request);
  static Answer handle(const TakeFill& request);
  Answer handle(FillProgress request);
  static Answer handle(const ListFills& request);

  Answer handle(OpenProgram request);
  Answer handle(const AskForKernels& request);
  static Answer handle(const Synchronize& request);
  Answer handle(const JoinProgram& request);
  Answer handle(const CloseProgram& request);
  Answer handle(StartStep request);
  Answer handle(const AddTable& request);
  Answer handle(const LeaseBuffer& request);
  Answer handle(const FindResident& request);
  Answer handle(const DescribeRowGroup& request);
  Answer handle(RunJob request);
  Answer handle(const FetchRechecks& request);
  Answer handle(const FetchTies& request);
  Answer handle(AddRows request);
  Answer handle(const CopyRelation& request);
  Answer handle(const LookUp& request);
  Answer handle(const FetchRows& request);

  Answer fail(Report report, Tally cause);
  ProgramRun& run();
  TableFeed& feed();

  const DeviceSet& devices_;
  std::function<bool()> is_abandoned_;
  std::shared_ptr<ProgramRun> run_;
  std::optional<TableFeed> feed_;
  std::chrono::microseconds lingers_{};
  uint64_t last_buffer_id_ = 0;
  int64_t counted_statement_ = 0;
};

}  // namespace offload
