#include "optimizer/query_history.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/format.h"

namespace offload {
namespace {

// One time must beat another by the factor kClearly to be worth a change, and is close to it within
// the factor kClose.
constexpr double kClearly = 1.15;
constexpr double kClose = 3;
// A first run on a device may take this many times what stock takes at least.
constexpr double kBearableLoss = 2;
// A shape runs for this many times the cost of a review before it gets another.
constexpr double kReviewPatience = 10;
// The loser of a close race is tried again after this many calls, and a device ever more rarely.
constexpr uint64_t kRetryCalls = 64;
// So many runs may rest on an estimate of stock's time alone.
constexpr uint64_t kTrustedCalls = 16;
// A run that reads less than this share of its pages from the heap counts as warm.
constexpr double kFewPages = 0.02;

// Returns the geometric mean of the two times, so that one run on a stalled machine does not
// decide.
double blend(double earlier, double latest) { return std::sqrt(earlier * latest); }

void measure(double& time, bool& is_measured, double latest) {
  time = is_measured ? blend(time, latest) : latest;
  is_measured = true;
}

}  // namespace

std::span<const QueryHistory::OnDevice> QueryHistory::devices() const {
  const auto is_free = [](const OnDevice& device) { return device.id.view().empty(); };
  return {devices_.begin(), std::ranges::find_if(devices_, is_free)};
}

QueryHistory::OnDevice* QueryHistory::find_or_add(std::string_view id) {
  for (OnDevice& device : devices_) {
    if (device.id.view().empty()) device.id = id;
    if (device.id.view() == id) return &device;
  }
  return nullptr;
}

const QueryHistory::OnDevice* QueryHistory::fastest(double (OnDevice::*time)() const) const {
  const OnDevice* best = nullptr;
  for (const OnDevice& device : devices()) {
    if (device.is_available && (best == nullptr || (device.*time)() < (best->*time)()))
      best = &device;
  }
  return best;
}

// Through an index, one tenant's rows can take a thousand times as long as another's. So new values
// are expected to be as quick as the quickest of several others.
std::optional<double> QueryHistory::expected_in_stock(const QueryFacts& facts) const {
  std::optional<double> least;
  for (const auto& [values, elapsed_ns] : samples_) {
    if (elapsed_ns == 0)
      return !facts.is_predictable ? std::nullopt : least ? least : facts.estimate_ns;
    if (values == facts.values && values != 0) return elapsed_ns;
    least = std::min(least.value_or(elapsed_ns), elapsed_ns);
  }
  return least;
}

Verdict QueryHistory::consult(const QueryFacts& facts, uint64_t epoch, bool may_check) const {
  const std::optional<double> stock_ns = expected_in_stock(facts);
  return stock_ns ? compare_with(*stock_ns, epoch, may_check)
                  : consult_untimed(facts, epoch, may_check);
}

// A device may go first if it would not lose by much even to stock's best case. The lookups may
// turn out to be none, which is too much of a risk for a run that must read the heap.
Verdict QueryHistory::consult_untimed(const QueryFacts& facts, uint64_t epoch,
                                      bool may_check) const {
  const OnDevice* best = fastest(&OnDevice::present_ns);
  const double lookups_ns = best != nullptr && best->missing >= kFewPages ? 0 : facts.lookups_ns;
  double bearable_ns = std::min(facts.estimate_ns, kBearableLoss * (facts.least_ns + lookups_ns));
  for (const StockSample& sample : samples_) {
    if (sample.elapsed_ns != 0) bearable_ns = std::min(bearable_ns, sample.elapsed_ns);
  }
  Verdict verdict = compare_with(bearable_ns, epoch, may_check);
  const bool is_tried = !verdict.device.empty() && !verdict.needs_fused;
  if (!is_tried) {
    verdict = {.reason = std::string(
                   obstacle_ == Obstacle::Lasting
                       ? reason_.view()
                       : "PostgreSQL's plan may read only a few rows, so it is timed first"),
               .is_check = verdict.is_check,
               .wants_review = verdict.wants_review && calls_ == 0};
  }
  verdict.stock_ns.reset();
  verdict.is_stock_timed = false;
  if (is_tried || verdict.wants_review) verdict.stock_ns = facts.estimate_ns;
  return verdict;
}

// An estimate can be wrong by any factor, so even a clear winner is checked once, when its own runs
// have taken as long as that should.
bool QueryHistory::is_stock_due(double stock_ns, const OnDevice& winner) const {
  if (stock_ns < kClose * winner.filled_ns())
    return calls_since_stock_ >= (has_timed_stock() ? kRetryCalls : 1);
  return !has_timed_stock() && calls_since_stock_ >= kTrustedCalls &&
         winner.totals.elapsed_ns >= stock_ns;
}

Verdict QueryHistory::compare_with(double stock_ns, uint64_t epoch, bool may_check) const {
  Verdict verdict{.stock_ns = stock_ns, .is_stock_timed = has_timed_stock()};
  const OnDevice* best = obstacle_ == Obstacle::None ? fastest(&OnDevice::present_ns) : nullptr;
  const bool wins = best != nullptr && kClearly * best->present_ns() < stock_ns;
  verdict.wants_review = wants_review(stock_ns, wins ? best->present_ns() : stock_ns, epoch);
  verdict.needs_fused = wins && best->present_ns() + best->interpreting_ns >= stock_ns;
  if (!wins) {
    verdict.reason = reason_for_stock(stock_ns);
  } else if (verdict.needs_fused && calls_ == 0) {
    verdict.reason = "it would gain only with fused kernels, which one run is not worth";
  } else if (may_check && is_stock_due(stock_ns, *best)) {
    verdict.is_check = true;
    verdict.reason = "PostgreSQL's plan may be as fast, so it is timed";
  } else {
    verdict.device = best->id.view();
    verdict.is_proven = best->totals.calls > 0;
    verdict.reason =
        format_text("{} to be fastest, with {:.0f}% of the pages resident",
                    verdict.is_proven ? "measured" : "estimated", 100 * (1 - best->missing));
  }
  return verdict;
}

bool QueryHistory::wants_review(double stock_ns, double chosen_ns, uint64_t epoch) const {
  if (stock_ns < kClearly * kLeastDeviceNs || since_review_ns_ < kReviewPatience * review_ns_)
    return false;
  if (reviews_ == 0) return true;
  const bool has_waited =
      since_review_ns_ >= std::ldexp(kReviewPatience * review_ns_, static_cast<int>(idle_reviews_));
  if (obstacle_ == Obstacle::Passing) return has_waited || epoch != epoch_;
  const bool may_retry = calls_ >= retry_at_call_;
  if (obstacle_ == Obstacle::Lasting) return may_retry;

  return std::ranges::any_of(devices(), [&](const OnDevice& device) {
    if (kClearly * device.filled_ns() < chosen_ns && (has_waited || lost_ns_ >= filling_ns_))
      return true;
    if (kClearly * device.warm_ns < chosen_ns && device.missing > 0 && epoch != epoch_) return true;
    return may_retry && chosen_ns == stock_ns && device.warm_ns < kClose * stock_ns;
  });
}

std::string QueryHistory::reason_for_stock(double stock_ns) const {
  if (obstacle_ != Obstacle::None) return std::string(reason_.view());
  if (stock_ns < kClearly * kLeastDeviceNs)
    return "PostgreSQL finishes it before a device could start";
  const OnDevice* best = fastest(&OnDevice::filled_ns);
  if (best == nullptr) return "it has not run for long enough to be worth a look";
  if (kClearly * best->filled_ns() < stock_ns) return "its columns are not resident yet";
  if (kClearly * best->warm_ns < stock_ns) return "too few of its pages can be resident";
  if (!reason_.view().empty()) return format_text("on {}, {}", best->id.view(), reason_.view());
  return best->is_warm_measured ? "PostgreSQL's own plan was as fast"
                                : "PostgreSQL's own plan is estimated to be as fast";
}

void QueryHistory::start_review(uint64_t epoch) {
  // A retry forgets the devices' measured times, so that the model gives them another chance.
  if (calls_ >= retry_at_call_) {
    retry_at_call_ = std::max(kRetryCalls, 4 * calls_);
    for (OnDevice& device : devices_) device.is_warm_measured = device.is_reading_measured = false;
  }
  idle_reviews_ = epoch == epoch_ ? idle_reviews_ + 1 : 0;
  epoch_ = epoch;
  ++reviews_;
  has_asked_for_fill_ = false;
  since_review_ns_ = 0;
  for (OnDevice& device : devices_) device.is_available = false;
}

void QueryHistory::review_obstacle(std::string_view reason, bool may_pass, uint64_t epoch) {
  start_review(epoch);
  obstacle_ = may_pass ? Obstacle::Passing : Obstacle::Lasting;
  reason_ = reason;
}

std::optional<std::string> QueryHistory::review(std::span<const Forecast> forecasts,
                                                double stock_ns, uint64_t epoch) {
  start_review(epoch);
  if (std::exchange(obstacle_, Obstacle::None) != Obstacle::None) reason_ = "";
  for (const Forecast& forecast : forecasts) {
    OnDevice* device = find_or_add(forecast.device);
    if (device == nullptr) continue;
    if (!device->is_warm_measured) device->warm_ns = forecast.warm_ns;
    if (!device->is_warm_measured && std::isfinite(device->interpreting_ns))
      device->interpreting_ns = forecast.interpreting_ns;
    if (!device->is_reading_measured) device->reading_ns = forecast.reading_ns;
    device->missing = forecast.missing;
    device->keepable = forecast.keepable;
    device->is_available = true;
  }

  // A run that the device wins as things are fills the columns by itself.
  filling_ns_ = INFINITY;
  const OnDevice* now = fastest(&OnDevice::present_ns);
  const OnDevice* later = fastest(&OnDevice::filled_ns);
  if (now == nullptr || (now == later && kClearly * now->present_ns() < stock_ns))
    return std::nullopt;
  const Forecast& wanted = *std::ranges::find(forecasts, later->id.view(), &Forecast::device);
  if (wanted.filling_ns == 0 ||
      kClearly * later->filled_ns() >= std::min(stock_ns, now->present_ns()))
    return std::nullopt;
  filling_ns_ = wanted.filling_ns;
  if (lost_ns_ < filling_ns_) return std::nullopt;
  // The worker may be busy, so it is asked again if the loss goes on.
  lost_ns_ = filling_ns_ / 2;
  has_asked_for_fill_ = true;
  return wanted.device;
}

void QueryHistory::record(const QueryRun& run) {
  const std::optional<double> expected = expected_in_stock(run.facts);
  latest_ = run.facts;
  review_ns_ = run.was_reviewed ? run.review_ns : std::max(review_ns_, run.review_ns);
  since_review_ns_ += run.elapsed_ns;
  // A run that timed out tells how long stock takes at least, and one that failed at once nothing.
  if (run.stock_ns &&
      (!run.has_failed || *run.stock_ns > expected.value_or(kClose * kLeastDeviceNs)))
    sample_stock(run, *run.stock_ns);
  if (run.has_failed) return;

  ++calls_;
  calls_since_stock_ = run.stock_ns ? 0 : calls_since_stock_ + 1;
  const double stock_ns = run.stock_ns.value_or(expected.value_or(run.facts.estimate_ns));
  saved_ns_ += stock_ns - run.elapsed_ns / (run.stock_ns ? 1 : run.crowd);
  OnDevice* device = run.outcome == Outcome::Stock ? nullptr : find_or_add(run.device);
  Totals& totals = device != nullptr && run.outcome == Outcome::Device ? device->totals : in_stock_;
  ++totals.calls;
  totals.elapsed_ns += run.elapsed_ns;
  if (device != nullptr) sample_device(*device, run, stock_ns);
  if (const OnDevice* best = fastest(&OnDevice::filled_ns);
      best != nullptr && best->keepable > 0 && best != device)
    lost_ns_ += std::max(0.0, run.elapsed_ns / run.crowd - best->filled_ns());
}

// A few large tenants keep their samples, however many small ones come in between.
QueryHistory::StockSample& QueryHistory::sample_for(uint64_t values) {
  for (StockSample& sample : samples_) {
    if (sample.elapsed_ns == 0 || (sample.values == values && values != 0)) return sample;
  }
  const double least_ns = std::ranges::min(samples_, {}, &StockSample::elapsed_ns).elapsed_ns;
  for (size_t index = samples_.size() - 1; index >= samples_.size() / 2; --index) {
    if (samples_[index].values == 0 || samples_[index].elapsed_ns < kClose * least_ns)
      return samples_[index];
  }
  return *std::min_element(
      samples_.begin() + samples_.size() / 2 - 1, samples_.end(),
      [](const auto& left, const auto& right) { return left.elapsed_ns < right.elapsed_ns; });
}

void QueryHistory::sample_stock(const QueryRun& run, double elapsed_ns) {
  // The forecasts so far have rested on an estimate that was not to be trusted.
  if (!has_timed_stock() && !run.facts.is_predictable && obstacle_ == Obstacle::None) reviews_ = 0;
  StockSample* sample = &sample_for(run.facts.values);
  if (sample->elapsed_ns != 0 && sample->values == run.facts.values && sample->values != 0) {
    if (run.is_instrumented && elapsed_ns > sample->elapsed_ns) return;
    // A first run has often read from disk, and to overrate stock is the error that does harm.
    elapsed_ns = std::min(elapsed_ns, blend(sample->elapsed_ns, elapsed_ns));
  }
  *sample = {run.facts.values, std::max(1.0, elapsed_ns)};
  std::rotate(samples_.begin(), sample, sample + 1);
}

void QueryHistory::sample_device(OnDevice& device, const QueryRun& run, double stock_ns) {
  reason_ = run.reason;
  if (run.outcome != Outcome::Device) ++fallbacks_;
  if (run.outcome == Outcome::NotReady) {
    obstacle_ = Obstacle::Passing;
    return;
  }
  // The device gets another chance, if its kernels were expected to matter.
  if (run.outcome == Outcome::Dropped && run.interpreted_ns &&
      std::isfinite(device.interpreting_ns) &&
      device.present_ns() + device.interpreting_ns > kClearly * device.present_ns()) {
    device.interpreting_ns = INFINITY;
    return;
  }
  // Times are kept as a query has them alone, or a crowd would send all its queries to stock.
  // Nobody knows how long a run that was given up would have taken. One that was dropped at too low
  // an estimate for stock may still be the faster.
  const double own_ns = run.elapsed_ns / run.crowd;
  double elapsed_ns = run.outcome == Outcome::Device ? own_ns : std::max(own_ns, 2 * stock_ns);
  if (run.outcome == Outcome::Dropped && run.stock_ns)
    elapsed_ns = 2 * (run.elapsed_ns - *run.stock_ns);
  if (run.outcome == Outcome::Device && elapsed_ns < stock_ns && device.totals.calls == 1)
    idle_reviews_ = 0;
  if (run.outcome == Outcome::Device) {
    matched_values_ = run.facts.values;
    matches_ = run.matches;
    // The device's times are kept as they will be with fused kernels.
    device.interpreting_ns =
        std::min(run.interpreted_ns.value_or(0), elapsed_ns) * (1 - 1 / kInterpreterSlowdown);
    elapsed_ns -= device.interpreting_ns;
  }
  if (run.outcome == Outcome::FellBack) {
    device.warm_ns = elapsed_ns;
    device.is_warm_measured = true;
  } else if (run.streamed < kFewPages) {
    measure(device.warm_ns, device.is_warm_measured, elapsed_ns);
    device.missing = device.keepable = 0;
  } else {
    device.warm_ns = std::min(device.warm_ns, elapsed_ns / kClearly);
    measure(device.reading_ns, device.is_reading_measured,
            (elapsed_ns - device.warm_ns) / run.streamed);
    // Pages that were expected to be resident have been evicted or changed, and may come back.
    device.keepable = std::max(0.0, run.streamed - (device.missing - device.keepable));
    device.missing = run.streamed;
  }
}

}  // namespace offload
