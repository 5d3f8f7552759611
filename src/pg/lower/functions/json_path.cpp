#include <cerrno>

#include "pg/compat/arrays.h"
#include "pg/lower/functions/json.h"

extern "C" {
#include <common/string.h>
}

namespace offload {
namespace {

// An element of the right side of #> is also an index if C reads all of it as one.
JsonStep path_step(const NullableDatum& element) {
  if (element.isnull) throw Declined{"its jsonb path has a null element"};
  JsonStep step{json_key(pg::bytes_of(element.value))};
  const char* text = step.key->c_str();
  char* end = nullptr;
  errno = 0;
  const int index = strtoint(text, &end, 10);
  if (end != text && *end == '\0' && errno == 0) step.index = index;
  return step;
}

}  // namespace

std::string json_key(std::string_view key) {
  if (key.size() > kMaxJsonKeyBytes) {
    throw Declined{format_text("it has a jsonb key of more than {} bytes", kMaxJsonKeyBytes)};
  }
  return std::string(key);
}

JsonField json_field(Lowering& lowering, Expr* expression) {
  expression = without_relabelling(expression);
  if (const Var* column = lowering.own_column(expression)) return {column->varattno};
  const Invocation call = as_invocation(expression);
  switch (call.function) {
    case F_JSONB_OBJECT_FIELD:
    case F_JSONB_ARRAY_ELEMENT:
    case F_JSONB_EXTRACT_PATH: return json_field(lowering, call.function, call.arguments);
    default:
      throw Declined{"it looks into a jsonb value that is not a column or a field of one",
                     "Apply the jsonb operators to the column itself."};
  }
}

JsonField json_field(Lowering& lowering, Oid function, const std::vector<Expr*>& arguments) {
  JsonField field = json_field(lowering, arguments[0]);
  const std::optional<Datum> selector = constant_value(arguments[1]);
  if (!selector) {
    throw Declined{"its jsonb key, index or path is not a constant",
                   "Write it into the query instead of passing it as a parameter."};
  }
  if (function == F_JSONB_OBJECT_FIELD || function == F_JSONB_OBJECT_FIELD_TEXT) {
    field.path.push_back({json_key(pg::bytes_of(*selector))});
  } else if (function == F_JSONB_ARRAY_ELEMENT || function == F_JSONB_ARRAY_ELEMENT_TEXT) {
    field.path.push_back({std::nullopt, DatumGetInt32(*selector)});
  } else {
    for (const NullableDatum& element : pg::array_elements(*selector)) {
      field.path.push_back(path_step(element));
    }
  }
  if (field.path.size() > kMaxJsonSteps) {
    throw Declined{format_text("its jsonb path has more than {} steps", kMaxJsonSteps)};
  }
  return field;
}

std::optional<JsonField> json_text_field(Lowering& lowering, Expr* expression) {
  const Invocation call = as_invocation(without_relabelling(expression));
  switch (call.function) {
    case F_JSONB_OBJECT_FIELD_TEXT:
    case F_JSONB_ARRAY_ELEMENT_TEXT:
    case F_JSONB_EXTRACT_PATH_TEXT: return json_field(lowering, call.function, call.arguments);
    default: return std::nullopt;
  }
}

}  // namespace offload
