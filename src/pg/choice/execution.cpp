#include "pg/choice/execution.h"

#include <fcntl.h>
#include <unistd.h>

#include "pg/choice/background_fill.h"
#include "pg/client/devices.h"
#include "pg/client/fill_launcher.h"

extern "C" {
#include <jit/jit.h>
#include <miscadmin.h>
#include <optimizer/paths.h>
}

namespace offload {
namespace {

// A backend's first run on a device also connects, and maps the stream buffer.
constexpr double kGraceNs = 3'000'000;

// The planner's estimate is often too low by this much, and to drop a run then costs the most.
constexpr double kEstimateMargin = 2;

// Returns by how much the threads that are now running, or waiting to run, outnumber the cores.
double present_load() {
  std::array<char, 128> line{};
  std::ignore = read(Descriptor(open("/proc/loadavg", O_RDONLY | O_CLOEXEC)).get(), line.data(),
                     line.size() - 1);
  int runnable = 0;
  sscanf(line.data(), "%*s %*s %*s %d", &runnable);
  return std::max(1.0, 1.0 * runnable / host_cores());
}

// A busy machine would slow stock as much as it does the device's side.
double time_limit_for(const Verdict& verdict) {
  return *verdict.stock_ns * (verdict.is_stock_timed ? 1 : kEstimateMargin) * present_load() +
         kGraceNs;
}

std::string estimates_in(const QueryHistory& history, double stock_ns) {
  std::string text;
  for (const QueryHistory::OnDevice& device : history.devices()) {
    if (device.is_available)
      text += format_text("{}={:.2f} ", device.id.view(), device.present_ns() / 1e6);
  }
  return text + format_text("stock={:.2f}", stock_ns / 1e6);
}

}  // namespace

Execution::Execution(PlannedStmt* stock, const Carrier& carrier, ParamListInfo parameters)
    : stock_(stock), carrier_(carrier), key_(key_of(stock, carrier.shape().hash)) {
  clock_.start();
  known_ = look_up_shape(key_);
  run_.facts = carrier.facts_for(parameters);
  verdict_ = known_.history.consult(run_.facts, known_.epoch);
  // A device that looks good halfway through a fill would race the worker for the other half.
  if (verdict_.wants_review && carrier.shape().was_searched &&
      !(known_.history.awaits_fill(known_.epoch) && is_filling_in_background()))
    review();
  // All the queries of a crowd would take stock's turn at once, and none would learn its time.
  if (verdict_.is_check && is_crowded())
    verdict_ = known_.history.consult(run_.facts, known_.epoch, false);
  choosing_ns_ = clock_.nanoseconds();
  if (carrier.has_offloaded_plan() && !verdict_.device.empty()) attempt_on(verdict_.device);
}

void Execution::review() {
  const uint64_t epoch = known_.epoch;
  if (!carrier_.has_offloaded_plan()) {
    review_ = [epoch, reason = carrier_.alternative().obstacle](QueryHistory& history) {
      history.review_obstacle(reason, false, epoch);
      return std::nullopt;
    };
  } else if (const std::vector<DeviceInfo> devices = fully_capable(selected_devices());
             devices.empty()) {
    review_ = [epoch](QueryHistory& history) {
      history.review_obstacle(kNoDevice, true, epoch);
      return std::nullopt;
    };
  } else {
    review_ = [epoch, forecasts = forecast_statement(devices), stock_ns = *verdict_.stock_ns](
                  QueryHistory& history) { return history.review(forecasts, stock_ns, epoch); };
  }
  device_to_fill_ = review_(known_.history);
  verdict_ = known_.history.consult(run_.facts, epoch);
  run_.was_reviewed = true;
  run_.review_ns = clock_.nanoseconds() + carrier_.shape().search_ns;
}

// Where the planner cannot know how often a part runs or on which partitions, stock's time tells.
std::vector<Forecast> Execution::forecast_statement(const std::vector<DeviceInfo>& devices) const {
  const Alternative alternative = carrier_.alternative();
  const double stock_ns = *verdict_.stock_ns;
  Demand demand = alternative.demand;
  if (alternative.is_repeated || carrier_.shape().is_pruned_later) {
    demand = {};
    demand.add(alternative.demand, stock_ns / std::max(1.0, alternative.replaced_ns));
  } else {
    demand.host_ns +=
        stock_ns * std::max(0.0, 1 - alternative.replaced_ns / run_.facts.estimate_ns);
  }
  return forecast(demand, devices);
}

void Execution::attempt_on(const std::string& device) {
  const Alternative alternative = carrier_.alternative();
  const std::vector<DeviceInfo> devices = fully_capable(selected_devices());
  std::vector<PlannedDevice> chosen = devices_named(device, alternative.demand, devices);
  run_.device = device;
  if (chosen.empty()) {
    run_.outcome = Outcome::NotReady;
    run_.reason = verdict_.reason = kNoDevice;
    return;
  }
  DeviceAttempt& attempt =
      attempt_.emplace(carrier_.offloaded_statement(), clock_, time_limit_for(verdict_));
  attempt.devices = std::move(chosen);
  attempt.estimates = estimates_in(known_.history, *verdict_.stock_ns);
  attempt.choice = verdict_.reason;
  attempt.needs_fused = verdict_.needs_fused;
  // A scan of few pages ends before workers have started or the JIT has compiled, unless the host
  // has to stand in for a kernel.
  PlannedStmt& statement = attempt.statement;
  if ((!statement.parallelModeNeeded && statement.jitFlags == PGJIT_NONE) ||
      !alternative.has_only_streaming_scans || !verdict_.is_proven ||
      !visits_few_pages(alternative.demand, device, devices))
    return;
  statement.parallelModeNeeded = false;
  if (run_.facts.estimate_ns - alternative.replaced_ns < nanoseconds_of(jit_above_cost))
    statement.jitFlags = PGJIT_NONE;
}

bool Execution::visits_few_pages(Demand demand, const std::string& device,
                                 const std::vector<DeviceInfo>& devices) const {
  if (const std::optional<double> matches = known_.history.matches_for(run_.facts))
    demand.fetched_pages = std::min(demand.fetched_pages, *matches);
  return std::ranges::any_of(forecast(demand, devices), [&](const Forecast& expected) {
    return expected.device == device &&
           pages_to_visit(demand, expected) < min_parallel_table_scan_size;
  });
}

void Execution::begin(bool is_instrumented) {
  has_begun_ = true;
  run_.has_failed = true;
  run_.is_instrumented = is_instrumented;
  CarriedShape& shape = carrier_.shape();
  if (!shape.was_searched) run_.review_ns = shape.planning_ns;
  if (!std::exchange(shape.has_run, true)) search_ns_ = shape.search_ns;
  if (device_to_fill_)
    start_background_fill(*device_to_fill_, carrier_.alternative().demand.tables);
}

QueryRun Execution::describe_run() const {
  QueryRun run = run_;
  run.elapsed_ns = search_ns_ + clock_.nanoseconds();
  if (!attempt_) {
    run.stock_ns = clock_.nanoseconds() - choosing_ns_;
    return run;
  }
  if (attempt_->lost_ns && !attempt_->has_used_device)
    run.stock_ns = clock_.nanoseconds() - *attempt_->lost_ns;
  if (attempt_->interprets) run.interpreted_ns = attempt_->interpreted_ns;
  run.crowd = largest_crowd();
  run.matches = attempt_->matches;
  run.outcome = attempt_->outcome;
  run.reason = attempt_->reason;
  run.streamed =
      attempt_->pages_streamed / std::max(1.0, attempt_->pages_streamed + attempt_->pages_resident);
  if (run.outcome == Outcome::NotReady && run.stock_ns)
    run.review_ns = run.elapsed_ns - *run.stock_ns;
  return run;
}

void Execution::end() {
  run_.has_failed = false;
  if (!has_begun_ || carrier_.shape().was_searched) return;
  known_.history.record(describe_run());
  const Verdict next = known_.history.consult(run_.facts, known_.epoch);
  if (next.wants_review || !next.device.empty()) carrier_.invalidate();
}

// A cursor that is dropped between two fetches tells nothing.
Execution::~Execution() {
  if (!has_begun_ || (run_.has_failed && !clock_.is_running())) return;
  try {
    change_shape(key_, [review = review_, run = describe_run()](QueryHistory& history) {
      if (review) review(history);
      history.record(run);
    });
  } catch (const std::bad_alloc&) {
    // The history is only a hint.
  }
}

}  // namespace offload
