#include "pg/lower/functions/time_zone.h"

#include "pg/compat/versions.h"
#include "pg/lower/hoisting.h"

extern "C" {
#include <parser/scansup.h>
#include <utils/datetime.h>
}

namespace offload {
namespace {

constexpr Type kZoneTable{"zone_table"};

struct SessionZoneEncoder {
  Toward toward;

  void operator()(Datum /*unused*/, ArgumentWriter& out) const {
    out.set_bytes(zone_table({session_timezone}, toward));
  }
};

// Abbreviations come before the names of zones. The rules are null for a name that is neither.
TimeZone find_zone(const std::string& name, Abbreviation abbreviation) {
  if (name.size() > TZ_STRLEN_MAX) return {nullptr};
  char* folded = pg::call(downcase_truncate_identifier, name.c_str(), name.size(), false);
  int east = 0;
  pg_tz* rules = nullptr;
  switch (pg::call(pg::decode_zone_abbreviation, folded, &east, &rules)) {
    case TZ:
    case DTZ: return {pg::call(pg_tzset_offset, -east)};
    case DYNTZ: return {rules, abbreviation == Abbreviation::Offset ? name : ""};
    default: return {pg::call(pg_tzset, name.c_str())};
  }
}

}  // namespace

NodeId session_zone(Lowering& lowering, Toward toward) {
  // All of a scan's conditions share one copy of each table.
  const std::vector<ArgumentSource>& arguments = lowering.scan().arguments;
  for (size_t slot = 0; slot < arguments.size(); ++slot) {
    const auto* encoder = arguments[slot].encode.target<SessionZoneEncoder>();
    if (encoder != nullptr && encoder->toward == toward) {
      return lowering.graph().argument(slot, kZoneTable, kTotal);
    }
  }
  return lowering.argument(nullptr, kZoneTable, SessionZoneEncoder{toward});
}

NodeId named_zone(Lowering& lowering, Expr* name, Toward toward, Abbreviation abbreviation) {
  if (!is_argument(name)) {
    throw Declined{"its time zone may differ from row to row",
                   "Give the time zone as a constant or a parameter."};
  }
  const auto encode = [=](Datum value, ArgumentWriter& out) {
    const TimeZone zone = find_zone(std::string(pg::bytes_of(value)), abbreviation);
    if (zone.rules == nullptr) return out.set_unsure();
    out.set_bytes(zone_table(zone, toward));
  };
  return lowering.argument(name, kZoneTable, encode, kRaises);
}

NodeId convert_in_zone(Graph& graph, NodeId moment, NodeId zone, Traits traits) {
  return graph.call("zone_convert", kInteger, {moment, zone}, traits);
}

}  // namespace offload
