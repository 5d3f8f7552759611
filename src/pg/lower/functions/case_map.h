// What lower() or upper() does to each character under a collation, found by asking PostgreSQL.
#pragma once

#include <cstdint>
#include <vector>

#include "pg/compat/base.h"

namespace offload {

enum class LetterCase : uint8_t { Lower, Upper };

// The first of the 26 ASCII letters that change.
constexpr char first_changed_letter(LetterCase wanted) {
  return wanted == LetterCase::Lower ? 'A' : 'a';
}

// The words of a CodePointTable, for a UTF-8 database. An entry holds the bits that change in the
// code point, or the top bit if the result is not one character or depends on its neighbours.
// No text holds code point 0, so its entry is first_changed_letter(), or 0 if ASCII has rules of
// its own, as in Turkish.
const std::vector<uint32_t>& case_map(LetterCase wanted, Oid collation);

}  // namespace offload
