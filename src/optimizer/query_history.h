// What the runs of one query shape have taken, and where the next should go. Times are nanoseconds.
//
// Most runs follow the last choice, which needs no lowering and no compute server. A *review* makes
// it afresh from forecasts, and is held only while something could be clearly faster.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace offload {

// No run on a device takes less than this, with its lowering and its round trips.
inline constexpr double kLeastDeviceNs = 700'000;

// The interpreter takes about this many times as long as a fused kernel.
inline constexpr double kInterpreterSlowdown = 2;

template <size_t Bytes>
struct FixedText {
  FixedText& operator=(std::string_view text) {
    bytes = {};
    text.copy(bytes.data(), Bytes - 1);
    return *this;
  }
  [[nodiscard]] std::string_view view() const { return bytes.data(); }

  std::array<char, Bytes> bytes{};
};

// What is known of a run before it starts.
struct QueryFacts {
  // A hash of the run's constants and parameters; 0 if it has other values too.
  uint64_t values = 0;
  // Stock reads whole tables, so its time hardly depends on the constants and parameters.
  bool is_predictable = false;
  double estimate_ns = 0;  // the planner's estimate of stock's time
  // A run that is not predictable has a time that stock cannot beat, and the time that its index
  // lookups should add.
  double least_ns = 0;
  double lookups_ns = 0;
};

// What the model expects of a device, or of all together.
struct Forecast {
  std::string device;
  double warm_ns = 0;     // the time with every column resident
  double reading_ns = 0;  // the time that is added if no column is resident
  // `missing` and `keepable` are shares of reading_ns.
  double missing = 0;
  double keepable = 0;
  // The time for a background worker to read what it can of the keepable part.
  double filling_ns = 0;
  double interpreting_ns = 0;  // the time that is added until the kernels are fused
};

enum class Outcome : uint8_t {
  Stock,
  Device,
  NotReady,  // the device was chosen, but had no kernel yet, or failed
  Dropped,   // the run on the device took longer than stock's time
  FellBack   // the query's rows were not for a device
};

struct QueryRun {
  QueryFacts facts;
  Outcome outcome = Outcome::Stock;
  std::string device;
  std::string reason;  // why the run did not finish on the device
  double elapsed_ns = 0;
  std::optional<double> stock_ns;  // the part of elapsed_ns in which stock did the whole work
  // The time that the interpreter is known to have taken, if some step began in it.
  std::optional<double> interpreted_ns;
  double streamed = 0;   // the share of the run's pages that were not resident
  double matches = 0;    // the rows that its streaming scans fetched
  double review_ns = 0;  // the time that a review has added to the run, or else at least would
  unsigned crowd = 1;    // the number of queries that took turns on the devices, with this one
  bool was_reviewed = false;
  bool has_failed = false;  // the run failed, so it would have taken at least elapsed_ns
  // The run was under EXPLAIN ANALYZE, which slows stock more than a device.
  bool is_instrumented = false;
};

struct Verdict {
  std::string device;  // the chosen device, or empty for stock
  std::string reason;  // why it was chosen, as a lower-case clause
  std::optional<double> stock_ns;
  bool is_stock_timed = false;  // if not, stock_ns is the planner's estimate
  bool is_check = false;        // a device is expected to win, but it is stock's turn to be timed
  bool is_proven = false;       // the device has finished such a run before
  bool needs_fused = false;     // the device would lose with the interpreter
  bool wants_review = false;
};

// A history is plain data, so that it can be kept in a file.
class QueryHistory {
 public:
  struct Totals {
    uint64_t calls = 0;
    double elapsed_ns = 0;
  };
  struct OnDevice {
    FixedText<8> id;
    Totals totals;
    double warm_ns = 0;
    double reading_ns = 0;
    double interpreting_ns = 0;
    double missing = 0;
    double keepable = 0;
    bool is_warm_measured = false;
    bool is_reading_measured = false;
    bool is_available = false;

    [[nodiscard]] double present_ns() const { return warm_ns + missing * reading_ns; }
    [[nodiscard]] double filled_ns() const { return present_ns() - keepable * reading_ns; }
  };

  // `epoch` changes whenever columns are made resident other than by a query.
  [[nodiscard]] Verdict consult(const QueryFacts& facts, uint64_t epoch,
                                bool may_check = true) const;
  [[nodiscard]] Verdict latest_verdict() const { return consult(latest_, epoch_); }

  // Returns whether a review has asked for a fill, and none has ended since.
  [[nodiscard]] bool awaits_fill(uint64_t epoch) const {
    return has_asked_for_fill_ && epoch == epoch_;
  }

  // Returns the device whose columns are now worth filling in the background, if any.
  std::optional<std::string> review(std::span<const Forecast> forecasts, double stock_ns,
                                    uint64_t epoch);
  // A review that has no forecasts. An obstacle that `may_pass` is looked at again soon.
  void review_obstacle(std::string_view reason, bool may_pass, uint64_t epoch);
  void record(const QueryRun& run);

  // Returns the matches of the last run that a device finished, if that had the same values.
  [[nodiscard]] std::optional<double> matches_for(const QueryFacts& facts) const {
    return facts.values != 0 && facts.values == matched_values_ ? std::optional(matches_)
                                                                : std::nullopt;
  }
  [[nodiscard]] const Totals& in_stock() const { return in_stock_; }
  [[nodiscard]] std::span<const OnDevice> devices() const;
  [[nodiscard]] uint64_t calls() const { return calls_; }
  [[nodiscard]] uint64_t fallbacks() const { return fallbacks_; }
  [[nodiscard]] double saved_ns() const { return saved_ns_; }

 private:
  struct StockSample {
    uint64_t values = 0;
    double elapsed_ns = 0;
  };
  enum class Obstacle : uint8_t { None, Passing, Lasting };

  [[nodiscard]] std::optional<double> expected_in_stock(const QueryFacts& facts) const;
  [[nodiscard]] bool has_timed_stock() const { return samples_.front().elapsed_ns != 0; }
  [[nodiscard]] Verdict consult_untimed(const QueryFacts& facts, uint64_t epoch,
                                        bool may_check) const;
  [[nodiscard]] bool is_stock_due(double stock_ns, const OnDevice& winner) const;
  [[nodiscard]] Verdict compare_with(double stock_ns, uint64_t epoch, bool may_check) const;
  [[nodiscard]] const OnDevice* fastest(double (OnDevice::*time)() const) const;
  [[nodiscard]] bool wants_review(double stock_ns, double chosen_ns, uint64_t epoch) const;
  [[nodiscard]] std::string reason_for_stock(double stock_ns) const;
  OnDevice* find_or_add(std::string_view id);
  void start_review(uint64_t epoch);
  StockSample& sample_for(uint64_t values);
  void sample_stock(const QueryRun& run, double elapsed_ns);
  void sample_device(OnDevice& device, const QueryRun& run, double stock_ns);

  QueryFacts latest_;
  std::array<StockSample, 8> samples_{};  // stock's times, the latest first, each for other values
  std::array<OnDevice, 6> devices_{};
  uint64_t matched_values_ = 0;
  double matches_ = 0;
  bool has_asked_for_fill_ = false;
  Obstacle obstacle_ = Obstacle::None;
  FixedText<200> reason_;  // the reason for the obstacle, or for the last fallback

  Totals in_stock_;
  uint64_t calls_ = 0;
  uint64_t fallbacks_ = 0;
  double saved_ns_ = 0;

  uint64_t epoch_ = 0;
  uint32_t reviews_ = 0;
  // The number of reviews in a row after which no device has finished a faster run.
  uint32_t idle_reviews_ = 0;
  double review_ns_ = 0;
  double since_review_ns_ = 0;
  double lost_ns_ = 0;     // the time lost for want of resident columns
  double filling_ns_ = 0;  // the loss at which the columns are filled
  uint64_t retry_at_call_ = 0;
  uint64_t calls_since_stock_ = 0;
};

}  // namespace offload
