#include "protocol/byte_archive.h"

// PostgreSQL's macros would break the header above.
#include "pg/choice/demand_codec.h"

namespace offload {

void serialize(auto& archive, ColumnKey& m) { archive(m.attribute, m.identity); }
void serialize(auto& archive, TableDemand& m) {
  archive(m.tables, m.columns, m.can_fill_in_background, m.pages, m.reading_ns, m.parallel_workers);
}
void serialize(auto& archive, Demand& m) {
  archive(cereal::binary_data(&m.device, sizeof m.device), m.host_ns, m.column_bytes,
          m.copied_bytes, m.tables, m.fetched_pages, m.has_programs);
}
void serialize(auto& archive, Alternative& m) {
  archive(m.obstacle, m.demand, m.replaced_ns, m.is_repeated, m.has_only_streaming_scans);
}

std::string encode_alternative(const Alternative& alternative) {
  std::string bytes;
  ByteWriter archive(bytes);
  archive(alternative);
  return bytes;
}

Alternative decode_alternative(const std::string& bytes) {
  ByteReader archive(bytes);
  Alternative alternative;
  archive(alternative);
  return alternative;
}

}  // namespace offload
