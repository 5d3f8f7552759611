// A frame is a FrameHeader and then one serialised message.
#pragma once

#include <cstdint>
#include <string>

#include "protocol/messages.h"

namespace offload {

struct FrameHeader {
  uint32_t version;  // this field comes first in every version
  uint32_t body_bytes;
  // The complement of body_bytes, so that nobody waits for bytes that will not come.
  uint32_t complement;
  uint32_t checksum;
};

// Raise the version with every change to a message, a chunk or the kernel library's interface.
inline constexpr uint32_t kProtocolVersion = 14;
inline constexpr uint32_t kMaxBodyBytes = 256U << 20;

FrameHeader header_for(std::string_view body);
std::string encode_frame(const Request& request);
std::string encode_frame(const Reply& reply);
// Returns bytes that are equal only for pipelines that have the same kernel.
std::string encode_pipeline(const Pipeline& pipeline);
std::string encode_hot_set(const HotSet& hot);

// The detail of a Report that has kDoesNotFit says how much memory each relation had.
std::string describe_relation_bytes(const std::vector<uint64_t>& bytes);
std::vector<uint64_t> relation_bytes_in(const Report& report);

// The functions below throw DeviceError for anything malformed.
size_t checked_body_size(const FrameHeader& header);
Request decode_request(const FrameHeader& header, std::string_view body);
Reply decode_reply(const FrameHeader& header, std::string_view body);
Pipeline decode_pipeline(std::string_view bytes);
HotSet decode_hot_set(std::string_view bytes);

}  // namespace offload
