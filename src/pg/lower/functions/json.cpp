#include "pg/lower/functions/json.h"

#include "pg/compat/arrays.h"
#include "pg/lower/hoisting.h"
#include "pg/sources/json_text.h"

namespace offload {
namespace {

// This type is good for testing equality and nullness only: see json_identity.
constexpr Type kJson{"json", true};

// Each key of a contained object is a column, for which the document is read again.
constexpr uint32_t kMaxContainedKeys = 16;
// The device compares each wanted key with each of a document's keys.
constexpr size_t kMaxSoughtKeyBytes = 1024;

NodeId identities(Lowering& lowering, ColumnSource source) {
  const NodeId column = lowering.column(std::move(source), kText);
  return lowering.graph().call("json_from_identity", kJson, {column});
}

void write_identity(const JsonValue& value, ArgumentWriter& out) {
  std::string scratch;
  const std::string_view identity = json_identity(value, scratch);
  if (identity.size() > kMaxTextBytes) return out.set_unsure();
  out.set_text(identity);
}

NodeId json_column(Lowering& lowering, const Var& variable) {
  return identities(lowering, json_identity_source({variable.varattno}));
}

NodeId json_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kJson, [](Datum value, ArgumentWriter& out) {
    write_identity(JsonValue::root(pg::bytes_of(value)), out);
  });
}

NodeId field_value(Lowering& lowering, const Call& call) {
  return identities(lowering,
                    json_identity_source(json_field(lowering, call.function.oid, call.arguments)));
}

NodeId field_text(Lowering& lowering, const Call& call) {
  return lowering.column(json_text_source(json_field(lowering, call.function.oid, call.arguments)),
                         kText);
}

NodeId field_kind(Lowering& lowering, const Call& call) {
  return lowering.column(json_kind_source(json_field(lowering, call.arguments[0])), kText);
}

NodeId unequal(Lowering& lowering, const Call& call) {
  return lowering.graph().negate(call_kernel(lowering, call));
}

using KeyLister = std::string (*)(Datum);

std::string one_key(Datum key) { return std::string(pg::bytes_of(key)) + '\0'; }

// ?| and ?& ignore null elements.
std::string array_of_keys(Datum array) {
  std::string keys;
  for (const NullableDatum& key : pg::array_elements(array)) {
    if (!key.isnull) keys += one_key(key.value);
  }
  return keys;
}

NodeId seek_keys(Lowering& lowering, const Call& call, KeyLister list,
                 const std::optional<std::string>& only_key) {
  Expr* sought = call.arguments[1];
  if (!is_argument(sought)) {
    throw Declined{"the jsonb keys that it looks for may differ from row to row",
                   "Use a constant or a parameter."};
  }
  if (const auto keys = constant_value(sought); keys && list(*keys).size() > kMaxSoughtKeyBytes) {
    throw Declined{
        format_text("it looks for more than {} bytes of jsonb keys", kMaxSoughtKeyBytes)};
  }
  const JsonField field = json_field(lowering, call.arguments[0]);
  const NodeId names = lowering.column(json_names_source(field, only_key), kText);
  const NodeId wanted = lowering.argument(sought, kText, [list](Datum value, ArgumentWriter& out) {
    const std::string keys = list(value);
    if (keys.size() > kMaxSoughtKeyBytes) return out.set_unsure();
    out.set_text(keys);
  });
  return lowering.graph().call(call.function.kernel, kBoolean, {names, wanted}, kCostly | kRepeats);
}

NodeId has_key(Lowering& lowering, const Call& call) {
  std::optional<std::string> only_key;
  if (const auto key = constant_value(call.arguments[1])) only_key = json_key(pg::bytes_of(*key));
  return seek_keys(lowering, call, one_key, only_key);
}

NodeId has_keys(Lowering& lowering, const Call& call) {
  return seek_keys(lowering, call, array_of_keys, std::nullopt);
}

JsonValue flat_object(Expr* expression) {
  const auto not_flat = [] {
    return Declined{"what it looks for in a jsonb value is not a constant object of scalars",
                    "Reach a nested object with ->, and test an array for a string with ?."};
  };
  const std::optional<Datum> constant = constant_value(expression);
  if (!constant) throw not_flat();
  const JsonValue object = JsonValue::root(pg::bytes_of(*constant));
  if (object.kind() != JsonKind::Object) throw not_flat();
  if (object.size() > kMaxContainedKeys) {
    throw Declined{
        format_text("it looks for a jsonb object of more than {} keys", kMaxContainedKeys)};
  }
  for (uint32_t index = 0; index < object.size(); ++index) {
    if (object.child(object.size() + index).is_container()) throw not_flat();
  }
  return object;
}

NodeId lower_containment(Lowering& lowering, Expr* whole, Expr* part) {
  Graph& graph = lowering.graph();
  const JsonValue object = flat_object(part);
  const JsonField field = json_field(lowering, whole);
  std::optional<NodeId> all;
  for (uint32_t index = 0; index < object.size(); ++index) {
    const std::string key = json_key(object.child(index).bytes());
    const NodeId member = identities(lowering, json_member_source(field, key));
    const NodeId wanted = lowering.argument(part, kJson, [index](Datum value, ArgumentWriter& out) {
      const JsonValue root = JsonValue::root(pg::bytes_of(value));
      write_identity(root.child(root.size() + index), out);
    });
    const NodeId equal = graph.call("json_equal", kBoolean, {member, wanted}, kDoubts);
    all = all ? graph.both(*all, equal) : equal;
  }
  if (all) return *all;
  return graph.call("json_is_object", kBoolean,
                    {identities(lowering, json_identity_source(field))});
}

NodeId contains(Lowering& lowering, const Call& call) {
  return lower_containment(lowering, call.arguments[0], call.arguments[1]);
}

NodeId is_contained(Lowering& lowering, const Call& call) {
  return lower_containment(lowering, call.arguments[1], call.arguments[0]);
}

}  // namespace

Family json_family() {
  Family family{"jsonb"};
  family.types = {{JSONBOID, kJson, json_column, json_argument}};
  family.functions = {
      {F_JSONB_OBJECT_FIELD, "", kTotal, field_value},
      {F_JSONB_ARRAY_ELEMENT, "", kTotal, field_value},
      {F_JSONB_EXTRACT_PATH, "", kTotal, field_value},
      {F_JSONB_OBJECT_FIELD_TEXT, "", kTotal, field_text},
      {F_JSONB_ARRAY_ELEMENT_TEXT, "", kTotal, field_text},
      {F_JSONB_EXTRACT_PATH_TEXT, "", kTotal, field_text},
      {F_JSONB_TYPEOF, "", kTotal, field_kind},
      {F_JSONB_EQ, "json_equal", kDoubts},
      {F_JSONB_NE, "json_equal", kDoubts, unequal},
      {F_JSONB_EXISTS, "json_has_any", kCostly, has_key},
      {F_JSONB_EXISTS_ANY, "json_has_any", kCostly, has_keys},
      {F_JSONB_EXISTS_ALL, "json_has_all", kCostly, has_keys},
      {F_JSONB_CONTAINS, "", kDoubts, contains},
      {F_JSONB_CONTAINED, "", kDoubts, is_contained},
      {F_INT2_JSONB, "", kRaises, cast_json_value},
      {F_INT4_JSONB, "", kRaises, cast_json_value},
      {F_INT8_JSONB, "", kRaises, cast_json_value},
      {F_FLOAT4_JSONB, "", kRaises, cast_json_value},
      {F_FLOAT8_JSONB, "", kRaises, cast_json_value},
      {F_NUMERIC_JSONB, "", kRaises, cast_json_value},
      {F_BOOL_JSONB, "", kRaises, cast_json_value},
  };
  return family;
}

}  // namespace offload
