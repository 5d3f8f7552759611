#include "server/device/self_test.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "common/format.h"
#include "server/service/journal.h"

namespace offload {
namespace {

constexpr size_t kTestWorkGroups = 4;
constexpr uint32_t kLongLoopRounds = 1 << 18;

// What a work-item is given. The functions below do what their namesakes in
// kernels/core/self_test.cl do, for one work-item after another.
struct TestItem {
  std::span<const uint64_t> input;
  std::span<uint64_t> results;
  size_t index;
  size_t group_size;

  [[nodiscard]] size_t local_index() const { return index % group_size; }
  [[nodiscard]] uint64_t first() const { return input[index]; }
  [[nodiscard]] uint64_t second() const { return input[index + 1]; }
};

uint64_t fold_answer(uint64_t so_far, uint64_t answer) { return so_far * 31 + answer; }

void test_loops(const TestItem& item) {
  uint64_t value = item.first();
  const uint32_t rounds = item.local_index() == 0 ? kLongLoopRounds : item.second() % 16;
  for (uint32_t round = 0; round < rounds; ++round) value = fold_answer(value, value >> 33 ^ round);
  item.results[item.index] = value;
}

void test_integers(const TestItem& item) {
  const uint64_t a = item.first();
  const uint64_t b = item.second() >> (a % 48) | 1;
  uint64_t answer = __extension__ static_cast<unsigned __int128>(a) * b >> 64;
  answer = fold_answer(answer, a / b);
  answer = fold_answer(answer, static_cast<int64_t>(a) % static_cast<int64_t>(b >> 1 | 1));
  answer = fold_answer(answer, std::countl_zero(b));
  item.results[item.index] = fold_answer(answer, std::popcount(a));
}

void test_barriers(const TestItem& item) {
  const size_t start = item.index - item.local_index();
  const size_t next = (item.local_index() + 1) % item.group_size;
  item.results[item.index] = item.input[start + item.group_size - 1 - next];
}

void test_atomics(const TestItem& item) {
  const auto add = [](uint64_t& total, uint64_t amount) { total = (total + amount) & UINT32_MAX; };
  add(item.results[0], item.first());
  add(item.results[1], item.second());
  item.results[2] |= 1U << item.first() % 32;
  add(item.results[3 + item.index / item.group_size], item.first());
}

void test_long_atomics(const TestItem& item) {
  item.results[0] += item.first();
  item.results[1] += item.second();
}

void test_doubles(const TestItem& item) {
  const auto a = static_cast<double>(static_cast<int64_t>(item.first()));
  const auto b = static_cast<double>(item.second() | 1);
  // The host's compiler must not fuse this product with the addition either.
  const volatile double product = a * b;
  uint64_t answer = 0;
  for (const double value : {product + b * 0x1p62, a / b, std::sqrt(b), a * 0x1p-1000 * 0x1p-100,
                             std::rint(a * 0x1p-50), double{static_cast<float>(a)}})
    answer = fold_answer(answer, std::bit_cast<uint64_t>(value));
  item.results[item.index] = answer;
}

void test_calls(const TestItem& item) { item.results[item.index] = item.first() & 1; }

void test_text(const TestItem& item) {
  const std::string_view bytes(reinterpret_cast<const char*>(item.input.data()),
                               item.input.size_bytes());
  const std::string_view a = bytes.substr(item.index, item.first() % 40);
  const std::string_view prefix = bytes.substr(item.index, item.second() % 40);
  const std::string_view other = bytes.substr(item.index + 1, item.second() % 40);
  const auto order = [&](std::string_view b) { return (a > b ? 2 : 0) + (a < b ? 1 : 0); };
  item.results[item.index] = fold_answer(fold_answer(order(prefix), order(other)),
                                         a.find(static_cast<char>(item.second())) + 1);
}

struct SelfTest {
  const char* subject;
  const char* function;
  void (*on_host)(const TestItem&);
};

// A device that lacks a feature gets no kernel that needs it.
std::vector<SelfTest> self_tests_for(const DeviceInfo& info) {
  std::vector<SelfTest> tests{{"long loops", "test_loops", test_loops},
                              {"64-bit integers", "test_integers", test_integers},
                              {"barriers", "test_barriers", test_barriers},
                              {"atomics", "test_atomics", test_atomics},
                              {"calls", "test_calls", test_calls},
                              {"text", "test_text", test_text}};
  if (info.long_atomics)
    tests.push_back({"64-bit atomics", "test_long_atomics", test_long_atomics});
  if (info.fp64) tests.push_back({"doubles", "test_doubles", test_doubles});
  return tests;
}

// The tests share one kernel, which builds faster than several.
std::string self_test_source(const std::vector<SelfTest>& tests) {
  std::string calls;
  for (const SelfTest& test : tests) calls += format_text("  RUN_SELF_TEST({})\n", test.function);
  return "SELF_TEST_KERNEL(\n" + calls + ")\n";
}

}  // namespace

std::vector<std::string> failed_self_tests(Device& device) {
  const std::vector<SelfTest> tests = self_tests_for(device.info());
  const Library built = device.programs().build_library(self_test_source(tests));
  // A CPU can be given the GPU's kernel shape too, so its work-groups are tested as well.
  const Grid grid{kTestWorkGroups,
                  device.programs().gpu_group_size(cl::Kernel(built.program, "self_test"))};
  const size_t words_each = kTestWorkGroups * kGpuGroupSize;

  std::vector<uint64_t> input(words_each + 1);
  std::ranges::generate(input, std::mt19937_64());
  std::vector<uint64_t> results(tests.size() * words_each);
  const cl::Buffer input_buffer(device.context(), CL_MEM_READ_ONLY, std::span(input).size_bytes());
  const cl::Buffer result_buffer(device.context(), CL_MEM_READ_WRITE,
                                 std::span(results).size_bytes());
  {
    const Device::QueueLease queue = device.lease_queue();
    const journal::Running running(built.id);
    queue->write(input_buffer, 0, std::as_bytes(std::span(input)));
    queue->write(result_buffer, 0, std::as_bytes(std::span(results)));
    queue->run(built.program, "self_test", grid, input_buffer, result_buffer,
               static_cast<cl_uint>(words_each), kLongLoopRounds);
    queue->read(result_buffer, 0, std::as_writable_bytes(std::span(results)));
  }

  std::vector<std::string> failed;
  for (size_t number = 0; number < tests.size(); ++number) {
    std::vector<uint64_t> expected(words_each);
    for (size_t index = 0; index < grid.items(); ++index)
      tests[number].on_host({input, expected, index, grid.group_size});
    if (!std::ranges::equal(expected, std::span(results).subspan(number * words_each, words_each)))
      failed.emplace_back(tests[number].subject);
  }
  return failed;
}

}  // namespace offload
