#include "pg/lower/functions/datetime.h"

extern "C" {
#include <parser/scansup.h>
#include <utils/datetime.h>
}

namespace offload {
namespace {

std::string_view constant_name(Expr* name) {
  const std::optional<Datum> value = constant_value(name);
  if (!value) {
    throw Declined{"its unit of time is not a constant", "Write the unit as a literal."};
  }
  return pg::bytes_of(*value);
}

}  // namespace

int decode_unit(Expr* name, UnitNames names) {
  const std::string_view text = constant_name(name);
  char* folded = pg::call(downcase_truncate_identifier, text.data(), text.size(), false);
  int unit = 0;
  int kind = DecodeUnits(0, folded, &unit);
  if (kind == UNKNOWN_FIELD && names == UnitNames::Fields) kind = DecodeSpecial(0, folded, &unit);
  if (kind != UNITS && (kind != RESERV || unit != DTK_EPOCH)) decline_unit(name);
  return unit;
}

void decline_unit(Expr* name) {
  throw Declined{format_text("unit \"{}\" is not available for this type", constant_name(name))};
}

}  // namespace offload
