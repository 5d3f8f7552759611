#include "protocol/codec.h"

#include <xxhash.h>
#include <algorithm>
#include <cereal/types/variant.hpp>
#include <cstring>
#include <iterator>
#include <mutex>
#include <set>
#include <sstream>

#include "protocol/byte_archive.h"

namespace offload {
namespace {

template <typename Struct>
auto plain(Struct& value) {
  static_assert(std::is_trivially_copyable_v<Struct>);
  return cereal::binary_data(&value, sizeof value);
}

// Long vectors of plain structs are copied whole. Both ends run on one machine.
template <typename Archive, typename Element>
void flat(Archive& archive, std::vector<Element>& elements) {
  static_assert(std::is_trivially_copyable_v<Element>);
  cereal::size_type count = elements.size();
  archive(cereal::make_size_tag(count));
  elements.resize(count);
  archive(cereal::binary_data(elements.data(), count * sizeof(Element)));
}

}  // namespace

template <typename Empty>
requires std::is_empty_v<Empty>
void serialize(auto& /*archive*/, Empty& /*message*/) {}

void serialize(auto& archive, Report& m) { archive(m.code, m.message, m.detail, m.hint); }

void serialize(auto& archive, DeviceInfo& m) {
  archive(m.id, m.is_gpu, m.name, m.vendor, m.platform, m.platform_version, m.driver_version,
          m.opencl_version, m.compute_units, m.clock_mhz, m.memory_bytes, m.max_allocation_bytes,
          m.fp64, m.long_atomics, m.unified_memory, m.extensions, m.problem, plain(m.speeds),
          m.queue_ns);
}

void serialize(auto& archive, DeviceList& m) { archive(m.devices); }
void serialize(auto& archive, ColumnKey& m) { archive(m.attribute, m.identity); }

void serialize(auto& archive, CachedTable& m) {
  archive(m.file, m.database, m.relation, m.blocks, m.columns, m.database_created, m.use,
          m.unseen.running, m.unseen.xmax, m.wal_position, m.is_merge, m.may_evict, m.is_pinned);
}

// A type's name is a view, so the names that arrive are kept. There are as many as the kernel
// library has types.
std::string_view interned(std::string name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::lock_guard lock(mutex);
  return *names.insert(std::move(name)).first;
}

void save(auto& archive, const Type& m) { archive(std::string(m.name), m.indirect, m.scale); }
void load(auto& archive, Type& m) {
  std::string name;
  archive(name, m.indirect, m.scale);
  m.name = interned(std::move(name));
}
void serialize(auto& archive, Operation& m) {
  archive(m.op, m.type, m.inputs, m.number, m.function, m.traits);
}
void save(auto& archive, const Graph& m) { archive(m.nodes()); }
void load(auto& archive, Graph& m) {
  std::vector<Operation> nodes;
  archive(nodes);
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (std::ranges::any_of(nodes[id].inputs, [&](NodeId input) { return input >= id; }))
      throw cereal::Exception("A node has a later one as its input.");
  }
  m = Graph(std::move(nodes));
}
void serialize(auto& archive, Condition& m) { archive(m.node, m.keeps_place); }
void serialize(auto& archive, Join& m) { archive(m.kind, m.key, m.matching, m.conditions); }
void serialize(auto& archive, GroupSink& m) { archive(m.keys, m.sums, m.maxima, plain(m.texts)); }
void serialize(auto& archive, RowSink& m) { archive(m.words, plain(m.texts), m.text_extents); }
void serialize(auto& archive, Pipeline& m) {
  archive(m.graph, plain(m.source), m.conditions, m.joins, m.groups, m.rows, m.hides_rows,
          m.has_kernel, m.settled);
}
void serialize(auto& archive, Step& m) {
  archive(m.pipeline, m.source, m.target);
  flat(archive, m.probes);
}
void serialize(auto& archive, Program& m) {
  flat(archive, m.relations);
  flat(archive, m.windows);
  archive(m.steps);
}
void serialize(auto& archive, BuildRequest& m) { archive(m.waits, m.statement, m.role, m.tier); }
void serialize(auto& archive, OpenProgram& m) {
  archive(m.device, m.shape, m.program, m.build, m.name, m.is_timed);
}
void serialize(auto& archive, AskForKernels& m) { archive(m.waits); }
void serialize(auto& archive, JoinProgram& m) { archive(m.name); }
void serialize(auto& archive, StartStep& m) {
  archive(m.step, m.arguments, m.starts_again, m.emptied);
}
void serialize(auto& archive, CopyRelation& m) { archive(m.from, m.relation); }
void serialize(auto& archive, AddTable& m) { archive(m.table, m.number); }
void serialize(auto& archive, Rows& m) { archive(m.words, m.heap, m.left, m.dropped); }
void serialize(auto& archive, AddRows& m) { archive(m.rows); }
void serialize(auto& archive, LookUp& m) { archive(m.join, m.keys); }
void serialize(auto& archive, LookedUp& m) { archive(m.ends, m.rows); }
void serialize(auto& archive, FetchRows& m) { archive(m.relation, m.skipped, m.bytes, m.unwanted); }
void serialize(auto& archive, ProgramState& m) {
  archive(m.ready, m.interprets, m.largest_relation_bytes, m.spin_us);
}
void serialize(auto& archive, TableToSurvey& m) { archive(m.table, m.sample); }
void serialize(auto& archive, Survey& m) { archive(m.devices, m.tables); }
void serialize(auto& archive, Surveyed& m) { archive(m.found); }
void serialize(auto& archive, BufferLease& m) { archive(m.id); }

void serialize(auto& archive, PageLayout& m) {
  flat(archive, m.pages);
  archive(m.offsets);
}

void serialize(auto& archive, Batch& m) {
  archive(m.layout, m.role, plain(m.pages), m.row_group, m.table);
  flat(archive, m.stamps);
  flat(archive, m.chunks);
}

void serialize(auto& archive, RunJob& m) {
  archive(m.arguments, m.batches, m.reusing_role);
  flat(archive, m.row_groups);
  flat(archive, m.segment_ranges);
}

void serialize(auto& archive, FindResident& m) {
  flat(archive, m.changes.pages);
  flat(archive, m.ranges);
  archive(m.first, m.end, m.stride, m.changes.after, m.changes.until, m.changes.blocks,
          m.keeps_earlier);
}

void serialize(auto& archive, Offers& m) {
  flat(archive, m.offers);
  flat(archive, m.segment_ranges);
  archive(m.needs_changes_after, m.first_row_group, m.first_segment_range, m.has_room,
          m.share_overflowed);
}
void serialize(auto& archive, DescribeRowGroup& m) { archive(m.row_group); }
void serialize(auto& archive, ListResident& m) { archive(m.database); }

void serialize(auto& archive, ResidentColumn& m) {
  archive(m.device, m.file, m.relation, m.key, m.rows, m.bytes, m.hits);
}

void serialize(auto& archive, ResidentColumns& m) { archive(m.columns); }
void serialize(auto& archive, EvictTable& m) { archive(m.file); }
void serialize(auto& archive, GetStatus& m) { archive(m.resets_stats); }
void serialize(auto& archive, DeviceStats& m) {
  archive(m.device, plain(m.counts), m.budget_bytes, m.cache_bytes, m.scratch_bytes,
          m.overflow_bytes);
}
void serialize(auto& archive, ServerStatus& m) {
  archive(m.pid, m.started_at, m.restarts, m.memory_bytes, m.evictions, m.kernels_set_aside,
          m.last_error, m.last_error_at, m.reset_at, m.ms_since_launch, m.devices);
}
void serialize(auto& archive, Evicted& m) { archive(m.bytes); }

void serialize(auto& archive, Fill& m) {
  archive(m.reason, m.device, m.database, m.relation, m.columns, m.segments);
}
void serialize(auto& archive, QueueFills& m) { archive(m.fills); }
void serialize(auto& archive, TakeFill& m) { archive(m.database); }
void serialize(auto& archive, TakenFill& m) { archive(m.fill); }
void serialize(auto& archive, FillProgress& m) {
  archive(m.pid, m.reason, m.device, m.database, m.relation, m.pages_done, m.pages_total);
}
void serialize(auto& archive, FillList& m) { archive(m.fills); }
void serialize(auto& archive, HotKernel& m) { archive(m.device, m.key, m.sizes); }
void serialize(auto& archive, HotSet& m) { archive(m.fills, m.files, m.kernels); }

void serialize(auto& archive, JobResult& m) {
  flat(archive, m.matches);
  archive(m.rows, m.rechecks, m.is_cache_full, m.is_reused, m.transfer_ns, m.kernel_ns,
          plain(m.tiers), plain(m.counted), plain(m.indexes));
}

namespace {

DeviceError malformed(const std::string& detail) {
  return DeviceError({sqlstate::kProtocolViolation,
                      "malformed message between backend and compute server", detail,
                      kFallbackHint});
}

template <typename Message>
std::string encode(const Message& message) {
  std::string frame(sizeof(FrameHeader), '\0');
  ByteWriter archive(frame);
  archive(message);
  const FrameHeader header = header_for(std::string_view(frame).substr(sizeof(FrameHeader)));
  std::memcpy(frame.data(), &header, sizeof header);
  return frame;
}

template <typename Message>
Message decode(const FrameHeader& header, std::string_view body) {
  if (header.checksum != header_for(body).checksum) throw malformed("The message is damaged.");
  ByteReader archive(body);
  Message message;
  try {
    archive(message);
  } catch (const cereal::Exception& error) {
    throw malformed(std::string(error.what()) + ".");
  }
  if (!archive.is_at_end()) throw malformed("Bytes follow the end of the message.");
  return message;
}

template <typename Message>
Message decode_whole(std::string_view frame) {
  FrameHeader header{};
  const size_t copied = frame.copy(reinterpret_cast<char*>(&header), sizeof header);
  checked_body_size(header);
  return decode<Message>(header, frame.substr(copied));
}

}  // namespace

std::string encode_frame(const Request& request) { return encode(request); }
std::string encode_frame(const Reply& reply) { return encode(reply); }

std::string encode_pipeline(const Pipeline& pipeline) { return encode(pipeline); }

Pipeline decode_pipeline(std::string_view bytes) { return decode_whole<Pipeline>(bytes); }

std::string encode_hot_set(const HotSet& hot) { return encode(hot); }
HotSet decode_hot_set(std::string_view bytes) { return decode_whole<HotSet>(bytes); }

std::string describe_relation_bytes(const std::vector<uint64_t>& bytes) {
  std::string text = "Bytes of the program's relations:";
  for (const uint64_t count : bytes) text += " " + std::to_string(count);
  return text + ".";
}

std::vector<uint64_t> relation_bytes_in(const Report& report) {
  std::istringstream numbers(report.detail.substr(report.detail.find(':') + 1));
  return {std::istream_iterator<uint64_t>(numbers), {}};
}

FrameHeader header_for(std::string_view body) {
  const auto size = static_cast<uint32_t>(body.size());
  return {kProtocolVersion, size, ~size,
          static_cast<uint32_t>(XXH3_64bits(body.data(), body.size()))};
}

size_t checked_body_size(const FrameHeader& header) {
  if (header.version != kProtocolVersion) {
    throw DeviceError(
        {sqlstate::kProtocolViolation,
         "the library and the compute server are of different versions", "",
         "Reconnect. If pg_offload is in shared_preload_libraries, restart PostgreSQL."});
  }
  if (header.body_bytes != ~header.complement) throw malformed("The header is damaged.");
  if (header.body_bytes > kMaxBodyBytes) throw malformed("The message is too long.");
  return header.body_bytes;
}

Request decode_request(const FrameHeader& header, std::string_view body) {
  return decode<Request>(header, body);
}
Reply decode_reply(const FrameHeader& header, std::string_view body) {
  return decode<Reply>(header, body);
}

}  // namespace offload
