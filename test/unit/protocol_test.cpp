#include <gtest/gtest.h>

#include "protocol/codec.h"

namespace offload {
namespace {

std::string sample_body() {
  Batch batch;
  batch.layout.add_page(7, std::vector<uint16_t>{2, 5});
  batch.chunks.push_back({64, {128, {-3, 9}}});
  return encode_frame(Request(RunJob{{1, 2}, {batch}})).substr(sizeof(FrameHeader));
}

TEST(Protocol, AJobSurvivesTheTrip) {
  const auto job = std::get<RunJob>(decode_request(sample_body()));
  EXPECT_EQ(job.arguments, (std::vector<int64_t>{1, 2}));
  const Batch& batch = job.batches.at(0);
  EXPECT_EQ(batch.layout.offset(batch.layout.page_of(1), 1), 5);
  EXPECT_EQ(batch.chunks.at(0).summary.range.low, -3);
}

TEST(Protocol, EveryTruncationIsRefused) {
  const std::string body = sample_body();
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_THROW(decode_request(body.substr(0, size)), DeviceError) << size;
  }
  EXPECT_THROW(decode_request(body + 'x'), DeviceError);
}

TEST(Protocol, ADamagedByteIsRefusedOrHarmless) {
  size_t refused = 0;
  for (size_t position = 0; position < sample_body().size(); ++position) {
    std::string body = sample_body();
    body[position] = '\xff';
    try {
      decode_request(body);
    } catch (const DeviceError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0U);
}

TEST(Protocol, HeadersAreChecked) {
  EXPECT_EQ(checked_body_size({kProtocolVersion, kMaxBodyBytes}), kMaxBodyBytes);
  EXPECT_THROW(checked_body_size({kProtocolVersion, kMaxBodyBytes + 1}), DeviceError);
  EXPECT_THROW(checked_body_size({kProtocolVersion + 1, 0}), DeviceError);
}

}  // namespace
}  // namespace offload
