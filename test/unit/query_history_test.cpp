#include "optimizer/query_history.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

namespace offload {
namespace {

constexpr double kMs = 1e6;
constexpr double kGraceNs = 3 * kMs;

// Plays the executor and the devices for one query shape.
class History : public testing::Test {
 protected:
  // The model is right about it, until a test changes `real_ns`.
  void add_device(const std::string& id, double warm_ns, double reading_ns = 0) {
    const double missing = reading_ns > 0 ? 1 : 0;
    forecasts.push_back({.device = id,
                         .warm_ns = warm_ns,
                         .reading_ns = reading_ns,
                         .missing = missing,
                         .keepable = missing,
                         .filling_ns = reading_ns});
    real_ns[id] = warm_ns;
  }

  Forecast& forecast_of(const std::string& id) {
    return *std::ranges::find(forecasts, id, &Forecast::device);
  }

  void fill(const std::string& id) {
    Forecast& forecast = forecast_of(id);
    forecast.missing = forecast.keepable = forecast.filling_ns = 0;
  }

  // Returns the device that finished it, or else "stock", "dropped" or "not ready".
  std::string run(double stock_ns, uint64_t values = 1) {
    facts.values = values;
    QueryRun run{.facts = facts};
    Verdict verdict = history.consult(facts, epoch);
    if (verdict.wants_review) {
      review(*verdict.stock_ns);
      verdict = history.consult(facts, epoch);
      run.was_reviewed = true;
      run.elapsed_ns = run.review_ns = kMs;
    }
    std::string where = verdict.device.empty() ? "stock" : run_on_device(verdict, run);
    if (run.outcome != Outcome::Device) {
      run.stock_ns = stock_ns;
      run.elapsed_ns += stock_ns;
    }
    history.record(run);
    total_ns += run.elapsed_ns;
    return where;
  }

  // The numbers of the runs that ended so.
  std::vector<int> runs_that(const std::string& where, int runs, double stock_ns) {
    std::vector<int> found;
    for (int number = 0; number < runs; ++number) {
      if (run(stock_ns) == where) found.push_back(number);
    }
    return found;
  }

  void record_stock(double elapsed_ns, bool has_failed = false, bool is_instrumented = false) {
    history.record({.facts = facts,
                    .elapsed_ns = elapsed_ns,
                    .stock_ns = elapsed_ns,
                    .has_failed = has_failed,
                    .is_instrumented = is_instrumented});
  }

  [[nodiscard]] double expected_ns() const {
    return history.consult(facts, epoch).stock_ns.value_or(0);
  }

  QueryHistory history;
  QueryFacts facts{.values = 1};
  std::vector<Forecast> forecasts;
  std::map<std::string, double> real_ns;
  double real_interpreting_ns = 0;
  std::optional<std::string> obstacle;
  bool obstacle_may_pass = true;
  bool has_kernels = true;
  uint64_t epoch = 0;
  int reviews = 0;
  std::vector<std::string> fills;
  double total_ns = 0;

 private:
  void review(double stock_ns) {
    ++reviews;
    if (obstacle) return history.review_obstacle(*obstacle, obstacle_may_pass, epoch);
    if (const auto device = history.review(forecasts, stock_ns, epoch)) {
      fills.push_back(*device);
      fill(*device);
      ++epoch;
    }
  }

  std::string run_on_device(const Verdict& verdict, QueryRun& run) {
    run.device = verdict.device;
    if (!has_kernels) {
      run.outcome = Outcome::NotReady;
      run.reason = "no kernels";
      return "not ready";
    }
    const Forecast& forecast = forecast_of(run.device);
    const double interpreting_ns = verdict.needs_fused ? 0 : real_interpreting_ns;
    if (interpreting_ns != 0) run.interpreted_ns = 2 * interpreting_ns;
    const double needed_ns =
        real_ns[run.device] + forecast.missing * forecast.reading_ns + interpreting_ns;
    const double limit_ns = *verdict.stock_ns + kGraceNs;
    run.streamed = forecast.missing;
    run.elapsed_ns += std::min(needed_ns, limit_ns);
    run.outcome = needed_ns > limit_ns ? Outcome::Dropped : Outcome::Device;
    if (run.outcome == Outcome::Dropped) return "dropped";
    if (forecast.keepable > 0) fill(run.device);
    return run.device;
  }
};

TEST_F(History, StocksTurnCanBePutOff) {
  add_device("cpu0", 10 * kMs);
  facts.estimate_ns = 200 * kMs;
  facts.is_predictable = true;
  for (int number = 0; number < 100 && !history.consult(facts, epoch).is_check; ++number)
    run(200 * kMs);
  EXPECT_TRUE(history.consult(facts, epoch).is_check);
  EXPECT_EQ(history.consult(facts, epoch).device, "");
  EXPECT_EQ(history.consult(facts, epoch, false).device, "cpu0");
}

TEST_F(History, WaitingInACrowdDoesNotCountAgainstADevice) {
  add_device("cpu0", 10 * kMs);
  runs_that("cpu0", 10, 200 * kMs);
  const auto device_after_slow_runs = [&](unsigned crowd) {
    for (int number = 0; number < 10; ++number) {
      history.record({.facts = facts,
                      .outcome = Outcome::Device,
                      .device = "cpu0",
                      .elapsed_ns = 640 * kMs,
                      .crowd = crowd});
    }
    return history.consult(facts, epoch).device;
  };
  const double saved_ns = history.saved_ns();
  EXPECT_EQ(device_after_slow_runs(64), "cpu0");
  EXPECT_GT(history.saved_ns(), saved_ns);
  EXPECT_EQ(device_after_slow_runs(1), "");
}

TEST_F(History, AScanOfWholeTablesGoesToADeviceAtOnce) {
  facts = {.is_predictable = true, .estimate_ns = 100 * kMs};
  add_device("cpu0", 5 * kMs);
  EXPECT_EQ(runs_that("stock", 1000, 100 * kMs), std::vector{20});
  EXPECT_EQ(reviews, 1);
  EXPECT_TRUE(history.latest_verdict().is_proven);
  EXPECT_EQ(history.devices().front().totals.calls, 999);
  EXPECT_DOUBLE_EQ(history.saved_ns(), 1000 * 100 * kMs - total_ns);
}

TEST_F(History, AnyOtherPlanIsTimedInStockFirst) {
  facts.estimate_ns = 1000 * kMs;
  add_device("cpu0", 5 * kMs);
  EXPECT_EQ(run(100 * kMs), "stock");
  EXPECT_EQ(reviews, 0);
  EXPECT_EQ(run(100 * kMs), "cpu0");
}

TEST_F(History, ADeviceGoesFirstIfStocksBestCaseIsNoQuicker) {
  facts = {.estimate_ns = 1000 * kMs, .least_ns = 50 * kMs};
  add_device("cpu0", 5 * kMs);
  EXPECT_EQ(runs_that("cpu0", 10, 500 * kMs).size(), 10);
}

TEST_F(History, IndexLookupsCountOnlyAgainstResidentColumns) {
  facts = {.estimate_ns = 1000 * kMs, .least_ns = 2 * kMs, .lookups_ns = 50 * kMs};
  add_device("cpu0", 5 * kMs, 20 * kMs);
  EXPECT_EQ(run(100 * kMs), "stock");
  history = {};
  fill("cpu0");
  EXPECT_EQ(run(100 * kMs), "cpu0");
}

TEST_F(History, AnEstimateThatIsFarTooHighIsFoundOut) {
  facts = {.is_predictable = true, .estimate_ns = 100 * kMs};
  add_device("cpu0", 20 * kMs);
  EXPECT_EQ(runs_that("cpu0", 1000, kMs).size(), 16);
}

TEST_F(History, StockGoesFirstIfItsBestCaseIsMuchQuicker) {
  facts = {.estimate_ns = 1000 * kMs, .least_ns = 2 * kMs};
  add_device("cpu0", 5 * kMs);
  EXPECT_EQ(run(100 * kMs), "stock");
  EXPECT_EQ(run(100 * kMs), "cpu0");
}

TEST_F(History, ADeviceThatWentFirstIsCheckedAgainstStocksBestCase) {
  facts = {.estimate_ns = 1000 * kMs, .least_ns = 4 * kMs};
  add_device("cpu0", 5 * kMs);
  EXPECT_EQ(run(4 * kMs), "cpu0");
  EXPECT_EQ(runs_that("stock", 50, 4 * kMs).size(), 50);
}

TEST_F(History, AGainThatNeedsFusedKernelsIsNotSoughtAtAFirstRun) {
  facts = {.is_predictable = true, .estimate_ns = 100 * kMs};
  add_device("cpu0", 60 * kMs);
  forecast_of("cpu0").interpreting_ns = real_interpreting_ns = 60 * kMs;
  EXPECT_EQ(run(100 * kMs), "stock");
  EXPECT_EQ(run(100 * kMs), "cpu0");
}

TEST_F(History, ADropInTheInterpreterGivesFusedKernelsOneChance) {
  facts = {.is_predictable = true, .estimate_ns = 100 * kMs};
  add_device("cpu0", 10 * kMs);
  forecast_of("cpu0").interpreting_ns = 10 * kMs;
  real_interpreting_ns = 200 * kMs;
  EXPECT_EQ(run(100 * kMs), "dropped");
  EXPECT_EQ(run(100 * kMs), "cpu0");

  history = {};
  real_ns["cpu0"] = 200 * kMs;
  EXPECT_EQ(runs_that("dropped", 50, 100 * kMs), (std::vector{0, 1}));
}

TEST_F(History, AQuickQueryIsNeverReviewed) {
  add_device("cpu0", kLeastDeviceNs);
  EXPECT_EQ(runs_that("stock", 10'000, kLeastDeviceNs).size(), 10'000);
  EXPECT_EQ(reviews, 0);
}

TEST_F(History, AClearWinOfStockIsReviewedOnce) {
  add_device("cpu0", 100 * kMs);
  EXPECT_EQ(runs_that("stock", 10'000, 10 * kMs).size(), 10'000);
  EXPECT_EQ(reviews, 1);
}

TEST_F(History, OnlyTheLargeTenantGoesToTheDevice) {
  add_device("cpu0", 20 * kMs);
  EXPECT_EQ(run(500 * kMs), "stock");
  for (int round = 0; round < 100; ++round) {
    ASSERT_EQ(run(500 * kMs), "cpu0");
    for (uint64_t tenant = 2; tenant < 6; ++tenant) ASSERT_EQ(run(kMs, tenant), "stock");
  }
}

TEST_F(History, ALargeTenantIsRememberedAmongManySmallOnes) {
  add_device("cpu0", 20 * kMs);
  run(500 * kMs);
  for (uint64_t tenant = 2; tenant < 500; ++tenant) ASSERT_EQ(run(kMs, tenant), "stock");
  EXPECT_EQ(run(500 * kMs), "cpu0");
}

TEST_F(History, NewValuesAreExpectedToBeAsQuickAsTheQuickest) {
  add_device("cpu0", 20 * kMs);
  for (uint64_t tenant = 1; tenant < 200; ++tenant)
    ASSERT_EQ(run(tenant % 4 == 0 ? kMs : 500 * kMs, tenant), "stock");
}

TEST_F(History, NewValuesGoToTheDeviceOnceAllOthersWereSlow) {
  add_device("cpu0", 20 * kMs);
  for (uint64_t tenant = 1; tenant <= 8; ++tenant) ASSERT_EQ(run(500 * kMs, tenant), "stock");
  EXPECT_EQ(run(500 * kMs, 9), "cpu0");
}

TEST_F(History, ValuesThatCannotBeToldApartAreNeverTakenForTheSame) {
  add_device("cpu0", 20 * kMs);
  for (int call = 0; call < 100; ++call)
    ASSERT_EQ(run(call % 4 == 3 ? kMs : 500 * kMs, 0), "stock");
}

TEST_F(History, ADroppedRunIsRetriedEverMoreRarely) {
  add_device("cpu0", 2 * kMs);
  real_ns["cpu0"] = 1000 * kMs;
  const std::vector<int> dropped = runs_that("dropped", 20'000, 20 * kMs);
  ASSERT_GE(dropped.size(), 4);
  EXPECT_EQ(dropped[0], 1);
  EXPECT_GE(dropped[1], 50);
  for (size_t index = 2; index < dropped.size(); ++index)
    EXPECT_GE(dropped[index], 3 * dropped[index - 1]);
  EXPECT_EQ(history.fallbacks(), dropped.size());
  EXPECT_EQ(history.in_stock().calls, 20'000);
  EXPECT_LT(history.saved_ns(), 0);
}

TEST_F(History, OneDroppedRunCostsLittleOverTwentyRuns) {
  add_device("cpu0", 2 * kMs);
  real_ns["cpu0"] = 1000 * kMs;
  runs_that("stock", 20, 20 * kMs);
  EXPECT_LT(total_ns, 1.25 * 20 * 20 * kMs);
}

TEST_F(History, ADeviceThatWasSlowOnceGetsTheQueryBack) {
  add_device("cpu0", 2 * kMs);
  real_ns["cpu0"] = 1000 * kMs;
  ASSERT_EQ(runs_that("dropped", 10, 20 * kMs).size(), 1);
  real_ns["cpu0"] = 2 * kMs;
  runs_that("cpu0", 100, 20 * kMs);
  EXPECT_EQ(runs_that("cpu0", 100, 20 * kMs).size(), 100);
}

TEST_F(History, OneStallDoesNotUnseatAClearWinner) {
  add_device("cpu0", 2 * kMs);
  runs_that("cpu0", 10, 100 * kMs);
  real_ns["cpu0"] = 1000 * kMs;
  ASSERT_EQ(run(100 * kMs), "dropped");
  real_ns["cpu0"] = 2 * kMs;
  EXPECT_EQ(run(100 * kMs), "cpu0");
}

TEST_F(History, StockIsTimedAgainNowAndThenInACloseRace) {
  add_device("cpu0", 10 * kMs);
  const size_t timed = runs_that("stock", 1000, 20 * kMs).size();
  EXPECT_GT(timed, 5);
  EXPECT_LT(timed, 25);
  runs_that("stock", 300, 5 * kMs);
  EXPECT_EQ(history.latest_verdict().device, "");
}

TEST_F(History, ReviewsBackOffWhileAnObstacleStays) {
  obstacle = "no device";
  runs_that("stock", 10'000, 10 * kMs);
  EXPECT_GT(reviews, 5);
  EXPECT_LT(reviews, 20);
  EXPECT_EQ(history.latest_verdict().reason, "no device");

  obstacle.reset();
  add_device("cpu0", kMs);
  ++epoch;
  EXPECT_EQ(run(10 * kMs), "cpu0");
}

TEST_F(History, ALastingObstacleIsRarelyLookedAt) {
  obstacle = "it has a window";
  obstacle_may_pass = false;
  runs_that("stock", 10'000, 10 * kMs);
  EXPECT_LE(reviews, 5);
  EXPECT_EQ(history.consult({.values = 2}, epoch).reason, "it has a window");
}

TEST_F(History, ABuildIsWaitedForWithFewTries) {
  add_device("cpu0", kMs);
  has_kernels = false;
  EXPECT_LT(runs_that("not ready", 100, 10 * kMs).size(), 10);
  EXPECT_EQ(history.latest_verdict().reason, "no kernels");
  has_kernels = true;
  runs_that("cpu0", 100, 10 * kMs);
  EXPECT_EQ(run(10 * kMs), "cpu0");
}

TEST_F(History, ColumnsAreFilledOnceTheLossEqualsThePrice) {
  add_device("cpu0", 2 * kMs, 1000 * kMs);
  while (fills.empty()) {
    ASSERT_EQ(run(12 * kMs), "stock");
    ASSERT_LT(history.calls(), 1000);
  }
  // Each run loses 10 ms.
  EXPECT_NEAR(history.calls(), 100, 5);
  EXPECT_GE(runs_that("cpu0", 100, 12 * kMs).size(), 98);
  EXPECT_EQ(fills, std::vector<std::string>{"cpu0"});
}

TEST_F(History, NothingIsFilledForADeviceThatWouldNotWin) {
  add_device("cpu0", 12 * kMs, 100 * kMs);
  EXPECT_EQ(runs_that("stock", 1000, 12 * kMs).size(), 1000);
  EXPECT_TRUE(fills.empty());
}

TEST_F(History, NothingIsFilledThatCannotBeKept) {
  add_device("cpu0", 2 * kMs, 100 * kMs);
  forecasts[0].keepable = forecasts[0].filling_ns = 0;
  EXPECT_EQ(runs_that("stock", 1000, 12 * kMs).size(), 1000);
  EXPECT_TRUE(fills.empty());
  EXPECT_EQ(history.latest_verdict().reason, "too few of its pages can be resident");
}

TEST_F(History, ARunThatWinsAnywayFillsItsOwnColumns) {
  add_device("cpu0", 2 * kMs, 20 * kMs);
  EXPECT_EQ(runs_that("cpu0", 100, 100 * kMs).size(), 99);
  EXPECT_TRUE(fills.empty());
}

TEST_F(History, ColumnsThatSomeoneElseHasFilledAreNoticed) {
  add_device("cpu0", 2 * kMs, 100'000 * kMs);
  runs_that("stock", 100, 12 * kMs);
  fill("cpu0");
  ++epoch;
  EXPECT_EQ(run(12 * kMs), "cpu0");
}

TEST_F(History, ColumnsMoveToAFasterDeviceOnceThatHasPaid) {
  add_device("cpu0", 11 * kMs);
  add_device("gpu0", kMs, 500 * kMs);
  const std::vector<int> on_gpu = runs_that("gpu0", 200, 1000 * kMs);
  ASSERT_FALSE(on_gpu.empty());
  EXPECT_NEAR(on_gpu.front(), 50, 10);
  EXPECT_EQ(on_gpu.size(), 200 - on_gpu.front());
  EXPECT_EQ(fills, std::vector<std::string>{"gpu0"});
}

TEST_F(History, AnotherDeviceIsTriedIfTheFavouriteDisappoints) {
  add_device("cpu0", 10 * kMs);
  add_device("gpu0", kMs);
  real_ns["gpu0"] = 50 * kMs;
  run(100 * kMs);
  EXPECT_EQ(run(100 * kMs), "gpu0");
  EXPECT_GE(runs_that("cpu0", 1000, 100 * kMs).size(), 995);
}

TEST_F(History, MoreDevicesThanItHasRoomForAreIgnored) {
  for (int number = 0; number < 20; ++number) add_device("gpu" + std::to_string(number), kMs);
  EXPECT_EQ(runs_that("stock", 100, 100 * kMs).size(), 1);
  EXPECT_EQ(history.devices().size(), 6);
}

TEST_F(History, AFailedRunIsALowerBoundAndNoCall) {
  record_stock(kMs, true);
  EXPECT_EQ(expected_ns(), 0);
  record_stock(100 * kMs, true);
  EXPECT_EQ(expected_ns(), 100 * kMs);
  record_stock(kMs, true);
  EXPECT_EQ(expected_ns(), 100 * kMs);
  EXPECT_EQ(history.calls(), 0);
}

TEST_F(History, AnInstrumentedRunIsAnUpperBound) {
  record_stock(10 * kMs);
  record_stock(100 * kMs, false, true);
  EXPECT_EQ(expected_ns(), 10 * kMs);
  record_stock(5 * kMs, false, true);
  EXPECT_EQ(expected_ns(), 5 * kMs);
}

TEST_F(History, StocksTimeFallsAtOnceAndRisesSlowly) {
  record_stock(100 * kMs);
  record_stock(kMs);
  EXPECT_EQ(expected_ns(), kMs);
  record_stock(100 * kMs);
  EXPECT_DOUBLE_EQ(expected_ns(), 10 * kMs);
}

}  // namespace
}  // namespace offload
