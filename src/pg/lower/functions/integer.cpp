#include "pg/lower/functions/integer.h"

#include "pg/lower/ranges.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// Only as many of a Datum's bits count as its type has.
auto integer_decoder(Expr* expression) {
  const int16 length = pg::call(get_typlen, pg::type_of(expression));
  return [length](Datum value) -> int64_t {
    if (length == sizeof(int16)) return DatumGetInt16(value);
    return length == sizeof(int32) ? DatumGetInt32(value) : DatumGetInt64(value);
  };
}

NodeId boolean_column(Lowering& lowering, const Var& variable) {
  return lowering.graph().call("long_to_bool", kBoolean,
                               {integer_column<uint8>(lowering, variable)});
}

NodeId boolean_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kBoolean, [](Datum value, ArgumentWriter& out) {
    out.set_words(DatumGetBool(value) ? 1 : 0);
  });
}

NodeId compare_booleans(Lowering& lowering, const Call& call) {
  const NodeId left = lowering.lower(call.arguments[0]);
  return lowering.graph().compare(call.function.comparison, left,
                                  lowering.lower(call.arguments[1]));
}

}  // namespace

NodeId integer_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kInteger,
                           [decode = integer_decoder(expression)](
                               Datum value, ArgumentWriter& out) { out.set_words(decode(value)); });
}

NodeId compare_integers(Lowering& lowering, const Call& call) {
  if (const auto comparison = against_argument(call)) {
    const auto decode = integer_decoder(comparison->bound);
    const auto compare = [decode](int64_t code, Datum bound) {
      return three_way(code, decode(bound));
    };
    return compare_by_range(lowering, *comparison, lowering.lower_as(comparison->value, kInteger),
                            {.compare = compare, .guess = decode});
  }
  const NodeId left = lowering.lower_as(call.arguments[0], kInteger);
  const NodeId right = lowering.lower_as(call.arguments[1], kInteger);
  return lowering.graph().compare(call.function.comparison, left, right);
}

Family integer_family() {
  Family family{"Booleans and integers"};
  family.types = {
      {BOOLOID, kBoolean, boolean_column, boolean_argument},
      {INT2OID, kInteger, integer_column<int16>, integer_argument},
      {INT4OID, kInteger, integer_column<int32>, integer_argument},
      {INT8OID, kInteger, integer_column<int64>, integer_argument},
  };
  family.functions = {
      {F_INT2PL, "int2_add", kRaises},
      {F_INT4PL, "int4_add", kRaises},
      {F_INT8PL, "int8_add", kRaises},
      {F_INT24PL, "int4_add", kRaises},
      {F_INT42PL, "int4_add", kRaises},
      {F_INT28PL, "int8_add", kRaises},
      {F_INT82PL, "int8_add", kRaises},
      {F_INT48PL, "int8_add", kRaises},
      {F_INT84PL, "int8_add", kRaises},
      {F_INT2MI, "int2_subtract", kRaises},
      {F_INT4MI, "int4_subtract", kRaises},
      {F_INT8MI, "int8_subtract", kRaises},
      {F_INT24MI, "int4_subtract", kRaises},
      {F_INT42MI, "int4_subtract", kRaises},
      {F_INT28MI, "int8_subtract", kRaises},
      {F_INT82MI, "int8_subtract", kRaises},
      {F_INT48MI, "int8_subtract", kRaises},
      {F_INT84MI, "int8_subtract", kRaises},
      {F_INT2MUL, "int2_multiply", kRaises},
      {F_INT4MUL, "int4_multiply", kRaises},
      {F_INT8MUL, "int8_multiply", kRaises},
      {F_INT24MUL, "int4_multiply", kRaises},
      {F_INT42MUL, "int4_multiply", kRaises},
      {F_INT28MUL, "int8_multiply", kRaises},
      {F_INT82MUL, "int8_multiply", kRaises},
      {F_INT48MUL, "int8_multiply", kRaises},
      {F_INT84MUL, "int8_multiply", kRaises},
      {F_INT2DIV, "int2_divide", kRaises},
      {F_INT4DIV, "int4_divide", kRaises},
      {F_INT8DIV, "int8_divide", kRaises | kCostly},
      {F_INT24DIV, "int4_divide", kRaises},
      {F_INT42DIV, "int4_divide", kRaises},
      {F_INT28DIV, "int8_divide", kRaises | kCostly},
      {F_INT82DIV, "int8_divide", kRaises | kCostly},
      {F_INT48DIV, "int8_divide", kRaises | kCostly},
      {F_INT84DIV, "int8_divide", kRaises | kCostly},
      {F_INT2MOD, "int4_modulo", kRaises},
      {F_MOD_INT2_INT2, "int4_modulo", kRaises},
      {F_INT4MOD, "int4_modulo", kRaises},
      {F_MOD_INT4_INT4, "int4_modulo", kRaises},
      {F_INT8MOD, "int8_modulo", kRaises | kCostly},
      {F_MOD_INT8_INT8, "int8_modulo", kRaises | kCostly},
      {F_INT2UM, "int2_negate", kRaises},
      {F_INT2UP, ""},
      {F_INT2ABS, "int2_abs", kRaises},
      {F_ABS_INT2, "int2_abs", kRaises},
      {F_INT4UM, "int4_negate", kRaises},
      {F_INT4UP, ""},
      {F_INT4ABS, "int4_abs", kRaises},
      {F_ABS_INT4, "int4_abs", kRaises},
      {F_INT8UM, "int8_negate", kRaises},
      {F_INT8UP, ""},
      {F_INT8ABS, "int8_abs", kRaises},
      {F_ABS_INT8, "int8_abs", kRaises},
      {F_INT2AND, "bitwise_and"},
      {F_INT4AND, "bitwise_and"},
      {F_INT8AND, "bitwise_and"},
      {F_INT2OR, "bitwise_or"},
      {F_INT4OR, "bitwise_or"},
      {F_INT8OR, "bitwise_or"},
      {F_INT2XOR, "bitwise_xor"},
      {F_INT4XOR, "bitwise_xor"},
      {F_INT8XOR, "bitwise_xor"},
      {F_INT2NOT, "bitwise_not"},
      {F_INT4NOT, "bitwise_not"},
      {F_INT8NOT, "bitwise_not"},
      {F_INT2SHL, "int2_shift_left", kDoubts},
      {F_INT4SHL, "int4_shift_left", kDoubts},
      {F_INT8SHL, "int8_shift_left", kDoubts},
      {F_INT2SHR, "int4_shift_right", kDoubts},
      {F_INT4SHR, "int4_shift_right", kDoubts},
      {F_INT8SHR, "int8_shift_right", kDoubts},
      {F_INT4_INT2, ""},
      {F_INT8_INT2, ""},
      {F_INT8_INT4, ""},
      {F_INT2_INT4, "to_int2", kRaises},
      {F_INT2_INT8, "to_int2", kRaises},
      {F_INT4_INT8, "to_int4", kRaises},
      {F_BOOL_INT4, "long_to_bool"},
      {F_INT4_BOOL, "bool_to_long"},
  };
  family.add_comparisons(compare_booleans,
                         {F_BOOLEQ, F_BOOLNE, F_BOOLLT, F_BOOLLE, F_BOOLGT, F_BOOLGE});
  family.add_comparisons(compare_integers,
                         {F_INT2EQ, F_INT2NE, F_INT2LT, F_INT2LE, F_INT2GT, F_INT2GE});
  family.add_comparisons(compare_integers,
                         {F_INT4EQ, F_INT4NE, F_INT4LT, F_INT4LE, F_INT4GT, F_INT4GE});
  family.add_comparisons(compare_integers,
                         {F_INT8EQ, F_INT8NE, F_INT8LT, F_INT8LE, F_INT8GT, F_INT8GE});
  family.add_comparisons(compare_integers,
                         {F_INT24EQ, F_INT24NE, F_INT24LT, F_INT24LE, F_INT24GT, F_INT24GE});
  family.add_comparisons(compare_integers,
                         {F_INT42EQ, F_INT42NE, F_INT42LT, F_INT42LE, F_INT42GT, F_INT42GE});
  family.add_comparisons(compare_integers,
                         {F_INT28EQ, F_INT28NE, F_INT28LT, F_INT28LE, F_INT28GT, F_INT28GE});
  family.add_comparisons(compare_integers,
                         {F_INT82EQ, F_INT82NE, F_INT82LT, F_INT82LE, F_INT82GT, F_INT82GE});
  family.add_comparisons(compare_integers,
                         {F_INT48EQ, F_INT48NE, F_INT48LT, F_INT48LE, F_INT48GT, F_INT48GE});
  family.add_comparisons(compare_integers,
                         {F_INT84EQ, F_INT84NE, F_INT84LT, F_INT84LE, F_INT84GT, F_INT84GE});
  return family;
}

}  // namespace offload
