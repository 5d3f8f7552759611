#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

// PostgreSQL's macros would break the headers above.
#include "pg/choice/demand_codec.h"

namespace offload {

void serialize(auto& archive, ColumnKey& m) { archive(m.attribute, m.identity); }
void serialize(auto& archive, TableDemand& m) {
  archive(m.tables, m.host_expressions, m.columns, m.can_fill_in_background, m.pages, m.reading_ns,
          m.parallel_workers);
}
void serialize(auto& archive, Demand& m) {
  archive(cereal::binary_data(&m.device, sizeof m.device), m.host_ns, m.tables, m.fetched_pages,
          m.has_programs);
}
void serialize(auto& archive, Alternative& m) {
  archive(m.obstacle, m.demand, m.replaced_ns, m.is_repeated, m.has_only_scan_workers);
}
void serialize(auto& archive, FillRequest& m) { archive(m.database, m.device, m.tables); }

namespace {

std::string to_bytes(const auto& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive archive(bytes);
  archive(value);
  return std::move(bytes).str();
}

template <typename Value>
Value from_bytes(const std::string& text) {
  std::istringstream bytes(text);
  cereal::BinaryInputArchive archive(bytes);
  Value value;
  archive(value);
  return value;
}

}  // namespace

std::string encode_alternative(const Alternative& alternative) { return to_bytes(alternative); }
Alternative decode_alternative(const std::string& bytes) { return from_bytes<Alternative>(bytes); }
std::string encode_fill(const FillRequest& request) { return to_bytes(request); }
FillRequest decode_fill(const std::string& bytes) { return from_bytes<FillRequest>(bytes); }

}  // namespace offload
