// Array values, taken as flat whatever their dimensions.
#pragma once

#include <vector>

#include "pg/compat/border.h"

namespace offload::pg {

size_t array_length(Datum array);
bool array_has_nulls(Datum array);
// Elements that are passed by reference point into the array, or into a copy in the current
// context.
std::vector<NullableDatum> array_elements(Datum array);

}  // namespace offload::pg
