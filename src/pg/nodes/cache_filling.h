// Makes columns resident without running a kernel on them.
#pragma once

#include "pg/nodes/scan_plan.h"
#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"
#include "pg/sources/segments.h"

namespace offload {

// Throws Declined if the device lacks the attribute's type.
std::vector<ColumnSource> sources_of_attribute(Relation relation, AttrNumber number);

// It fills the segments from `first` up to `end`, and may throw DeviceError.
void fill_cache(const HeapScan& heap, const std::vector<PlannedDevice>& devices,
                const std::vector<ColumnSource>& columns, SegmentNumber first, SegmentNumber end);

}  // namespace offload
