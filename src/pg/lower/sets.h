// Writes the elements of a list as a set for kernels/functions/sets.cl, which describes the format.
#pragma once

#include "columns/arguments.h"

namespace offload {

// Each element as the argument of a single comparison would be. None is null or unsure.
struct EncodedElements {
  ArgumentBlock block;
  size_t count;
};

using SetWriter = void (*)(const EncodedElements&, ArgumentWriter&);

void write_range_union(const EncodedElements& elements, ArgumentWriter& out);
void write_range_intersection(const EncodedElements& elements, ArgumentWriter& out);
void write_uuid_set(const EncodedElements& elements, ArgumentWriter& out);
void write_numeric_set(const EncodedElements& elements, ArgumentWriter& out);
void write_text_set(const EncodedElements& elements, ArgumentWriter& out);
// Writes a set of the texts without their trailing spaces.
void write_unpadded_text_set(const EncodedElements& elements, ArgumentWriter& out);

}  // namespace offload
