#include "heap/text_reader.h"
#include "lowering/registry.h"

namespace offload {
namespace {

NodeId text_column(Lowering& lowering, const Var& variable) {
  return lowering.column(text_source(variable.varattno), kText);
}

NodeId text_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kText, [](Datum value, ArgumentWriter& out) {
    const std::string_view bytes = pg::bytes_of(value);
    if (bytes.size() > kMaxTextBytes) return out.set_unsure();
    out.set_text(bytes);
  });
}

}  // namespace

Family text_family() {
  Family family{"Text"};
  family.types = {
      {TEXTOID, kText, text_column, text_argument},
      {VARCHAROID, kText, text_column, text_argument},
      {BPCHAROID, kText, text_column, text_argument},
  };
  return family;
}

}  // namespace offload
