// Tests on the columns that src/pg/sources/json_reader.h makes from jsonb documents.

// A jsonb value as its identity: see json_identity. It is empty for a member that is absent.
typedef text json;

INLINE json json_argument(global const argument* slot) { return text_argument(slot); }
INLINE json json_from_identity(const text identity) { return identity; }

INLINE bool json_is_object(const json a) { return a.size == 1 && a.start[0] == '{'; }
INLINE bool json_is_array(const json a) { return a.size == 1 && a.start[0] == '['; }

INLINE bool json_equal(const json a, const json b, bool* unsure) {
  const bool equal = text_equal(a, b);
  *unsure |= equal && (json_is_object(a) || json_is_array(a));
  return equal;
}

// Returns the name at `*at`, which moves past it. Each name in the list ends with a zero byte.
INLINE text json_next_name(const text names, uint* at) {
  const uint begin = *at;
  while (names.start[*at] != 0) ++*at;
  return text_slice(names, begin, (*at)++);
}

OUT_OF_LINE bool json_has_name(const text names, const text wanted) {
  for (uint at = 0; at < names.size;) {
    const text name = json_next_name(names, &at);
    if (name.size == wanted.size && compare_bytes(name, wanted, name.size) == 0) return true;
  }
  return false;
}

// json_has_any and json_has_all go through the names once for each name that is wanted.
INLINE bool json_has_any(const text names, const text wanted, int* budget) {
  for (uint at = 0; at < wanted.size && spend(budget, names.size);) {
    if (json_has_name(names, json_next_name(wanted, &at))) return true;
  }
  return false;
}

INLINE bool json_has_all(const text names, const text wanted, int* budget) {
  for (uint at = 0; at < wanted.size && spend(budget, names.size);) {
    if (!json_has_name(names, json_next_name(wanted, &at))) return false;
  }
  return true;
}

// The reader has cast the value, and left it unsure where that fails. This call is where the
// expression records that the cast can fail.
INLINE long json_cast(const long code, bool* unsure) { return code; }

INLINE double json_float(const long bits) { return as_double(bits); }

// The low five bits are the scale.
INLINE numeric json_numeric(const long code) { return numeric_of_decimal(code >> 5, code & 31); }
