#include "pg/lower/plan/coarse_arguments.h"

#include <algorithm>

#include "pg/lower/lowering.h"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
}

namespace offload {
namespace {

// A format that has none of a row's letters, nor any before, shows nothing finer than its unit.
// Letters that are quoted, or part of another pattern, only make the unit finer than it need be.
struct FinerPatterns {
  std::vector<std::string_view> patterns;
  const char* unit;
};

// Returns null if the format shows fractions of a second, or the time zone.
const char* finest_unit(std::string format) {
  static const std::array kUnits{FinerPatterns{{"ms", "us", "ff", "tz", "of"}, "second"},
                                 FinerPatterns{{"ss"}, "minute"}, FinerPatterns{{"mi"}, "hour"},
                                 FinerPatterns{{"hh", "am", "pm", "a.m", "p.m"}, "day"}};
  std::ranges::transform(format, format.begin(), pg_ascii_tolower);
  const char* unit = nullptr;
  for (const FinerPatterns& finer : kUnits) {
    if (std::ranges::any_of(finer.patterns, [&](std::string_view one) {
          return format.find(one) != std::string::npos;
        }))
      break;
    unit = finer.unit;
  }
  return unit;
}

}  // namespace

Expr* with_coarse_arguments(Expr* call) {
  const Oid function = IsA(call, FuncExpr) ? pg::as<FuncExpr>(call)->funcid : InvalidOid;
  if (function != F_TO_CHAR_TIMESTAMP_TEXT && function != F_TO_CHAR_TIMESTAMPTZ_TEXT) return call;
  const std::vector<Expr*> arguments = pg::elements<Expr>(pg::as<FuncExpr>(call)->args);
  const std::optional<Datum> format = constant_value(arguments[1]);
  const char* unit = format ? finest_unit(std::string(pg::bytes_of(*format))) : nullptr;
  if (unit == nullptr) return call;

  Expr* local = function == F_TO_CHAR_TIMESTAMP_TEXT
                    ? arguments[0]
                    : pg::make_call(F_TIMESTAMP_TIMESTAMPTZ, {arguments[0]});
  Expr* name = pg::as<Expr>(pg::call([&] {
    return makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(unit), false,
                     false);
  }));
  auto* coarse = pg::make_node<FuncExpr>(T_FuncExpr);
  *coarse = *pg::as<FuncExpr>(call);
  coarse->funcid = F_TO_CHAR_TIMESTAMP_TEXT;
  coarse->args =
      pg::to_list<Expr>({pg::make_call(F_DATE_TRUNC_TEXT_TIMESTAMP, {name, local}), arguments[1]});
  return &coarse->xpr;
}

}  // namespace offload
