// Time zones as a kernel's arguments. They are looked up when a scan starts, because the session's
// zone and the meaning of abbreviations are settings.
#pragma once

#include "pg/lower/functions/time_zone_table.h"
#include "pg/lower/registry.h"

namespace offload {

NodeId session_zone(Lowering& lowering, Toward toward);

// An abbreviation whose meaning has changed is that meaning in AT TIME ZONE, but date_trunc takes
// it for the whole zone that defines it.
enum class Abbreviation : uint8_t { Offset, WholeZone };

// Declines unless `name` is the same for every row.
NodeId named_zone(Lowering& lowering, Expr* name, Toward toward, Abbreviation abbreviation);

// Converts a timestamp in the direction that `zone` was made for.
NodeId convert_in_zone(Graph& graph, NodeId moment, NodeId zone, Traits traits = kRaises);

}  // namespace offload
