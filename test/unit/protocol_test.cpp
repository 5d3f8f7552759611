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

Request decode_sealed(const std::string& body) { return decode_request(header_for(body), body); }

TEST(Protocol, AJobSurvivesTheTrip) {
  const auto job = std::get<RunJob>(decode_sealed(sample_body()));
  EXPECT_EQ(job.arguments, (std::vector<int64_t>{1, 2}));
  const Batch& batch = job.batches.at(0);
  EXPECT_EQ(batch.layout.offset(batch.layout.page_of(1), 1), 5);
  EXPECT_EQ(batch.chunks.at(0).summary.range.low, -3);
}

TEST(Protocol, EveryTruncationIsRefused) {
  const std::string body = sample_body();
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_THROW(decode_sealed(body.substr(0, size)), DeviceError) << size;
  }
  EXPECT_THROW(decode_sealed(body + 'x'), DeviceError);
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
