// Counts the combinations of some columns' values on a few pages, to estimate a table's groups.
#pragma once

#include <span>

#include "heap/page_reader.h"

namespace offload {

struct KeySample {
  double scattered_share = 0;  // of the rows: no earlier row of their page has their key
  double groups = 0;           // in the table; 0 if the pages do not tell
};

// The same table gives the same sample. Values are told apart by their stored bytes.
KeySample sample_keys(Relation relation, std::span<const AttrNumber> key, BlockNumber pages,
                      double table_rows);

}  // namespace offload
