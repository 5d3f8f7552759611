// Makes columns resident without running a kernel on them.
#pragma once

#include "columns/page_set.h"
#include "common/stopwatch.h"
#include "pg/nodes/scan_plan.h"
#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"

namespace offload {

// Throws Declined if the device lacks the attribute's type.
std::vector<ColumnSource> sources_of_attribute(Relation relation, AttrNumber number);

// Returns the sources of every attribute whose type a device has.
std::vector<ColumnSource> sources_of_table(Relation relation);

// More columns would split a segment's batch.
inline constexpr size_t kColumnsPerFill = 16;

// The background worker's share of one transaction.
struct FillSlice {
  Deadline until;
  std::function<bool()> must_give_way;
};
// Thrown if a fill must give way, or if the cache has no room.
struct FillEnded {};

// Reads the segments, which are in order, or with a slice the first of them. It reports its
// progress, and returns how many it has read. It may throw DeviceError.
size_t fill_segments(const HeapScan& heap, const PlannedDevice& device,
                     const std::vector<ColumnSource>& columns,
                     std::span<const SegmentNumber> segments, FillProgress& progress,
                     const FillSlice* slice = nullptr);

// Spreads a whole table over the devices.
void fill_cache(const HeapScan& heap, const std::vector<PlannedDevice>& devices,
                const std::vector<ColumnSource>& columns, FillProgress& progress);

}  // namespace offload
