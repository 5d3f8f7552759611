#include "planner/key_buckets.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "planner/column_samples.h"

extern "C" {
#include <access/transam.h>
#include <utils/builtins.h>
#include <utils/date.h>
#include <utils/lsyscache.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

constexpr double kMostYears = 1000;
constexpr double kUnbounded = INFINITY;
constexpr double kDay = SECS_PER_DAY;

// Upper bounds of an expression. A date's range is in days, and a timestamp's in seconds.
struct Spread {
  double range = kUnbounded;
  double values = kUnbounded;

  [[nodiscard]] Spread in_steps_of(double step) const {
    return {range, std::min(values, range / step + 2)};
  }
};

struct TimeUnit {
  double seconds;
  double period;  // how many values extract has for it
};

// NaN for other types. Call it through pg::call.
double magnitude_of(Datum value, Oid type) {
  switch (type) {
    case INT2OID: return DatumGetInt16(value);
    case INT4OID:
    case DATEOID: return DatumGetInt32(value);
    case INT8OID: return DatumGetInt64(value);
    case FLOAT4OID: return DatumGetFloat4(value);
    case FLOAT8OID: return DatumGetFloat8(value);
    case NUMERICOID: return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return DatumGetTimestamp(value) / 1e6;
    case INTERVALOID:
      return DatumGetIntervalP(value)->time / 1e6 + DatumGetIntervalP(value)->day * kDay;
    default: return NAN;
  }
}

double range_of_column(PlannerInfo* root, Node* column) {
  double least = kUnbounded;
  double most = -kUnbounded;
  for (const Sample& sample : samples_of(root, column, magnitude_of)) {
    least = std::fmin(least, sample.measure);
    most = std::fmax(most, sample.measure);
  }
  return most > least ? most - least : kUnbounded;
}

const TimeUnit* find_time_unit(std::string_view name) {
  static const std::map<std::string_view, TimeUnit> units{{"second", {1, kUnbounded}},
                                                          {"minute", {60, 60}},
                                                          {"hour", {3600, 24}},
                                                          {"day", {kDay, 31}},
                                                          {"dow", {kDay, 7}},
                                                          {"isodow", {kDay, 7}},
                                                          {"doy", {kDay, 366}},
                                                          {"week", {7 * kDay, 53}},
                                                          {"month", {28 * kDay, 12}},
                                                          {"quarter", {90 * kDay, 4}},
                                                          {"year", {365 * kDay, kMostYears}}};
  const auto found = units.find(name);
  return found == units.end() ? nullptr : &found->second;
}

double seconds_in_unit_of(Oid type) { return type == DATEOID ? kDay : 1; }

// A call with one argument that varies.
struct UnaryCall {
  std::string_view name;  // of a built-in function or operator
  Oid type;
  Oid input_type;
  bool input_is_first;
  const Const* constant;  // the first, if there is one
};

Spread spread_of_time_call(const UnaryCall& call, Spread input) {
  input.range *= seconds_in_unit_of(call.input_type);
  const std::string_view name =
      pg::call([&] { return TextDatumGetCString(call.constant->constvalue); });
  if (name == "epoch") return input;
  const TimeUnit* unit = find_time_unit(name);
  if (unit == nullptr) return {.values = input.values};
  if (call.name == "date_trunc") return input.in_steps_of(unit->seconds);
  return {unit->period, std::min(input.values, unit->period)};
}

Spread spread_of_call(const UnaryCall& call, Spread input) {
  const auto is = [&](auto... names) { return ((call.name == names) || ...); };
  if (call.constant == nullptr) {
    if (is("floor", "ceil", "ceiling", "round", "trunc")) return input.in_steps_of(1);
    input.range *= seconds_in_unit_of(call.input_type) / seconds_in_unit_of(call.type);
    if (is("date", "timestamp", "timestamptz", "int2", "int4", "int8", "float8", "numeric"))
      return input;
    return {.values = input.values};
  }
  if (is("timezone") || (is("+", "-") && call.type == call.input_type)) return input;
  if (is("date_trunc", "extract", "date_part") && call.constant->consttype == TEXTOID)
    return spread_of_time_call(call, input);
  const double number = pg::call(magnitude_of, call.constant->constvalue, call.constant->consttype);
  if (is("round", "trunc") && call.input_is_first) return input.in_steps_of(std::pow(10, -number));
  const double size = std::abs(number);
  if (size > 0 && is("date_bin") && call.constant->consttype == INTERVALOID)
    return input.in_steps_of(size);
  if (size > 0 && is("*")) return {input.range * size, input.values};
  if (size > 0 && is("/") && call.input_is_first) return {input.range / size, input.values};
  if (size > 0 && is("%", "mod") && call.input_is_first) return {2 * size, input.values};
  return {.values = input.values};
}

std::string_view builtin_name_of(Node* node) {
  if (IsA(node, OpExpr) && pg::as<OpExpr>(node)->opno < FirstGenbkiObjectId)
    return pg::call(get_opname, pg::as<OpExpr>(node)->opno);
  if (IsA(node, FuncExpr) && pg::as<FuncExpr>(node)->funcid < FirstGenbkiObjectId)
    return pg::call(get_func_name, pg::as<FuncExpr>(node)->funcid);
  return {};
}

Spread spread_of(PlannerInfo* root, Node* node);

Spread spread_of_case(PlannerInfo* root, const CaseExpr* choice) {
  double values = spread_of(root, pg::as<Node>(choice->defresult)).values;
  for (const CaseWhen* arm : pg::elements<CaseWhen>(choice->args))
    values += spread_of(root, pg::as<Node>(arm->result)).values;
  return {.values = values};
}

Spread spread_of(PlannerInfo* root, Node* node) {
  pg::call(check_stack_depth);
  if (IsA(node, Const)) return {0, 1};
  if (IsA(node, Var)) return {.range = range_of_column(root, node)};
  if (IsA(node, CaseExpr)) return spread_of_case(root, pg::as<CaseExpr>(node));
  UnaryCall call{builtin_name_of(node)};
  if (call.name.empty()) return {};
  Node* input = nullptr;
  for (Node* argument : pg::children(node)) {
    if (!IsA(argument, Const)) {
      if (std::exchange(input, argument) != nullptr) return {};
      call.input_is_first = call.constant == nullptr;
    } else if (pg::as<Const>(argument)->constisnull) {
      return {};
    } else if (call.constant == nullptr) {
      call.constant = pg::as<Const>(argument);
    }
  }
  if (input == nullptr) return {};
  call.type = pg::type_of(pg::as<Expr>(node));
  call.input_type = pg::type_of(pg::as<Expr>(input));
  const Spread spread = spread_of_call(call, spread_of(root, input));
  const bool is_whole =
      call.type == INT2OID || call.type == INT4OID || call.type == INT8OID || call.type == DATEOID;
  return is_whole ? spread.in_steps_of(1) : spread;
}

}  // namespace

double most_values_of(PlannerInfo* root, Node* key) {
  return IsA(key, Var) ? kUnbounded : spread_of(root, key).values;
}

}  // namespace offload
