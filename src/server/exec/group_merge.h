#pragma once

#include "server/device/device.h"
#include "server/exec/row_list.h"

namespace offload {

// This function is given the numbers of the rows that have tied in a collated contest, before they
// leave the list.
using TakeTies = std::function<void(std::span<const uint32_t>)>;

// Leaves one row for each key in a list of groups, and without `take_ties` the rows that have tied.
// The texts of the other rows stay in its heap. Throws TooLarge.
void merge_equal_groups(Device& device, CommandQueue& queue, RowList& list, const RowLayout& layout,
                        const TakeTies& take_ties);

}  // namespace offload
