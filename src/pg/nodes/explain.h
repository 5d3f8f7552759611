#pragma once

#include "pg/compat/explain_headers.h"
#include "pg/nodes/scan.h"

namespace offload {

void show_text(const char* label, const std::string& text, ExplainState* output);
void show_tiers(const TierTimes& tiers, ExplainState* output);
void show_source(const std::string& source, ExplainState* output);

bool may_read_every_row(Oid table);
// Which pages were skipped, and which filter dropped a row, would tell of values in hidden rows. So
// without `shows_all` there is only the one total that stock has.
void show_scan_counters(const ScanCounters& counters, bool shows_all, ExplainState* output);

void explain_scan(Scan& scan, Plan* plan, List* ancestors, ExplainState* output);

}  // namespace offload
