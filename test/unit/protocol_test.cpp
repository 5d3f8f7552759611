#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "protocol/codec.h"

namespace offload {
namespace {

std::string sample_body() {
  Batch batch;
  batch.layout.add_page(7, std::vector<uint16_t>{2, 5});
  batch.chunks.push_back({64, {128, {-3, 9}}});
  return encode_frame(Request(RunJob{{1, 2}, {batch}})).substr(sizeof(FrameHeader));
}

// Groups a table, and joins the groups to themselves for a top N.
Program sample_program() {
  Step grouping{.target = 0};
  Graph& first = grouping.pipeline.graph;
  const NodeId key = first.column(0, {"long", false, 2});
  const NodeId pattern = first.argument(0, kTable, kDoubts);
  const NodeId match =
      first.call("regex_search", kBoolean, {first.column(1, kText), pattern}, kCostly);
  grouping.pipeline.conditions = {{match, true}};
  grouping.pipeline.groups = GroupSink{{first.literal(0), key}, {first.literal(1)}, {key}};
  grouping.pipeline.hides_rows = true;
  grouping.pipeline.settled = {true, false};
  const GroupShape shape = grouping.pipeline.groups->shape();

  Step joining{.source = 0, .probes = {{0, 1}}, .target = 1};
  Graph& second = joining.pipeline.graph;
  const NodeId word = second.word({WordKind::Key, 1});
  const NodeId is_less = second.compare(Comparison::Less, word, second.field({0, 2}, kInteger));
  joining.pipeline.source = shape;
  joining.pipeline.joins = {{JoinKind::Left, word, {{is_less}}, {{second.negate(is_less)}}}};
  joining.pipeline.rows = RowSink{{word, word}, WordSet().set(kMaxRowWords - 1), {word}};

  Step on_host{.pipeline = {.has_kernel = false}};
  return {{{{shape}, 500}, {{{.words = 2}, 0b10, 0b01}, 7, {5, true, 1, 1, 3}, 1}},
          {WindowPlan{.key_words = 2}},
          {grouping, joining, on_host}};
}

std::string program_body() {
  const OpenProgram request{"gpu1", KernelShape::Gpu, sample_program(), {true, 3, 4}, 99};
  return encode_frame(Request(request)).substr(sizeof(FrameHeader));
}

Request decode_sealed(const std::string& body) { return decode_request(header_for(body), body); }

TEST(Protocol, AJobSurvivesTheTrip) {
  const auto job = std::get<RunJob>(decode_sealed(sample_body()));
  EXPECT_EQ(job.arguments, (std::vector<int64_t>{1, 2}));
  const Batch& batch = job.batches.at(0);
  EXPECT_EQ(batch.layout.offset(batch.layout.page_of(1), 1), 5);
  EXPECT_EQ(batch.chunks.at(0).summary.range.low, -3);
}

TEST(Protocol, AProgramSurvivesTheTrip) {
  const auto request = std::get<OpenProgram>(decode_sealed(program_body()));
  EXPECT_EQ(request.device, "gpu1");
  EXPECT_EQ(request.shape, KernelShape::Gpu);
  EXPECT_EQ(request.build.role, 4U);
  EXPECT_EQ(request.name, 99U);

  const Program sent = sample_program();
  const auto& [relations, windows, steps] = request.program;
  EXPECT_EQ(windows.at(0).key_words, 2U);
  ASSERT_EQ(steps.size(), sent.steps.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    const Step& original = sent.steps[index];
    EXPECT_EQ(std::tie(step.source, step.probes, step.target),
              std::tie(original.source, original.probes, original.target));
    const Graph& graph = step.pipeline.graph;
    ASSERT_EQ(graph, original.pipeline.graph);
    for (NodeId id = 0; id < graph.size(); ++id)
      EXPECT_EQ(graph.traits_under(id), original.pipeline.graph.traits_under(id));
    EXPECT_EQ(step.pipeline.sink_words(), original.pipeline.sink_words());
    EXPECT_EQ(step.pipeline.settled, original.pipeline.settled);
    EXPECT_EQ(step.pipeline.hides_rows, original.pipeline.hides_rows);
    EXPECT_EQ(step.pipeline.has_kernel, original.pipeline.has_kernel);
    EXPECT_EQ(step.pipeline.source.words, original.pipeline.source.words);
  }
  EXPECT_TRUE(steps[0].pipeline.conditions.at(0).keeps_place);
  EXPECT_TRUE(steps[1].pipeline.rows.value_or(RowSink{}).texts[kMaxRowWords - 1]);
  const Join& join = steps[1].pipeline.joins.at(0);
  const Join& sent_join = sent.steps[1].pipeline.joins[0];
  EXPECT_EQ(join.kind, JoinKind::Left);
  EXPECT_EQ(join.key, sent_join.key);
  EXPECT_EQ(join.matching.at(0).node, sent_join.matching[0].node);
  EXPECT_EQ(join.conditions.at(0).node, sent_join.conditions[0].node);

  ASSERT_EQ(relations.size(), 2U);
  EXPECT_EQ(relations[0].layout.shape.sums, 3U);
  EXPECT_EQ(relations[0].expected_rows, 500U);
  EXPECT_EQ(relations[1].layout.row_ids, 0b01);
  EXPECT_EQ(relations[1].top.threshold_slot, 3U);
  EXPECT_EQ(relations[1].sort_words, 1U);
}

TEST(Protocol, EveryTruncationIsRefused) {
  for (const std::string& body : {sample_body(), program_body()}) {
    for (size_t size = 0; size < body.size(); ++size) {
      EXPECT_THROW(decode_sealed(body.substr(0, size)), DeviceError) << size;
    }
    EXPECT_THROW(decode_sealed(body + 'x'), DeviceError);
  }
}

TEST(Protocol, ADamagedByteIsRefused) {
  const std::string sound = sample_body();
  for (size_t position = 0; position < sound.size(); ++position) {
    std::string body = sound;
    body[position] ^= 1;
    EXPECT_THROW(decode_request(header_for(sound), body), DeviceError) << position;
  }
}

template <typename Message, size_t... Index>
std::vector<std::string> one_of_each(std::index_sequence<Index...> /*kinds*/) {
  return {encode_frame(Message(std::in_place_index<Index>)).substr(sizeof(FrameHeader))...};
}

// Mutants get a valid checksum, so that they reach the decoder. Any other exception fails the test,
// as does a memory error under the sanitizers.
TEST(Protocol, MutantsAreRefusedOrDecoded) {
  std::vector<std::string> seeds =
      one_of_each<Request>(std::make_index_sequence<std::variant_size_v<Request>>());
  std::ranges::move(one_of_each<Reply>(std::make_index_sequence<std::variant_size_v<Reply>>()),
                    std::back_inserter(seeds));
  seeds.insert(seeds.end(), 8, sample_body());
  seeds.insert(seeds.end(), 8, program_body());
  const char* wanted = std::getenv("OFFLOAD_FUZZ_MESSAGES");
  std::mt19937 random(1);
  size_t decoded = 0;
  size_t refused = 0;
  for (long round = wanted != nullptr ? std::atol(wanted) : 20000; round > 0; --round) {
    std::string body = seeds[random() % seeds.size()];
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
      const size_t at = random() % (body.size() + 1);
      const size_t length = 1 + random() % 8;
      body.replace(at, random() % 4 == 0 ? random() % 8 : length, length,
                   static_cast<char>(random() % 2 == 0 ? random() % 3 : random()));
    }
    try {
      round % 2 == 0 ? void(decode_sealed(body)) : void(decode_reply(header_for(body), body));
      ++decoded;
    } catch (const DeviceError&) {
      ++refused;
    }
  }
  EXPECT_GT(decoded, 0U);
  EXPECT_GT(refused, 0U);
}

TEST(Protocol, HeadersAreChecked) {
  EXPECT_EQ(checked_body_size({kProtocolVersion, kMaxBodyBytes, ~kMaxBodyBytes}), kMaxBodyBytes);
  EXPECT_THROW(checked_body_size({kProtocolVersion, kMaxBodyBytes + 1, ~(kMaxBodyBytes + 1)}),
               DeviceError);
  EXPECT_THROW(checked_body_size({kProtocolVersion, 5, ~4U}), DeviceError);
  EXPECT_THROW(checked_body_size({kProtocolVersion + 1, 0, ~0U}), DeviceError);
}

}  // namespace
}  // namespace offload
