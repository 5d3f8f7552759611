// What the files of the date and time family share.
#pragma once

#include <optional>

#include "pg/lower/registry.h"

namespace offload {

inline constexpr Type kInterval{"interval"};

void add_datetime_comparisons(Family& family);
void add_datetime_fields(Family& family);
void add_datetime_truncation(Family& family);
void add_intervals(Family& family);

// The type under any domain.
inline Oid base_type_of(const Expr* expression) { return sql_type(pg::type_of(expression)).oid; }

// Lowers a date, timestamp or timestamptz and casts it to `type`, timestamp or timestamptz.
NodeId lower_moment(Lowering& lowering, Expr* expression, Oid type, Traits traits = kRaises);

NodeId null_unless(Graph& graph, NodeId condition, NodeId value);

// extract and date_part know names that date_trunc does not, such as `epoch`.
enum class UnitNames : uint8_t { Lengths, Fields };

// Returns one of PostgreSQL's DTK_ codes. Declines unless `name` is a constant that it knows.
int decode_unit(Expr* name, UnitNames names);
[[noreturn]] void decline_unit(Expr* name);

}  // namespace offload
