// Under `auto`, an OffloadScan takes the place of a sequential scan in the finished plan.
#pragma once

#include "pg/import/statement_facts.h"
#include "pg/nodes/demand.h"
#include "pg/planner/plan_readers.h"

namespace offload {

struct FoundScan {
  ::Plan** place;
  ScanPlan plan;
  Demand demand;
};

// Throws Declined.
FoundScan find_streaming_scan(::Plan** place, Oid table, const TableFacts& facts,
                              const PlanReader& reader);

void replace_scan(const FoundScan& found);

}  // namespace offload
