// An enum value is its label's OID.

// `labels` holds pairs of an OID and its place in the enum's order, sorted by OID.
INLINE long enum_rank(const long label, const table labels, bool* unsure) {
  global const int2* found = (global const int2*)labels.start;
  for (uint count = labels.size / sizeof(int2); count > 1; count -= count / 2) {
    if (found[count / 2].x <= label) found += count / 2;
  }
  *unsure |= found->x != label;
  return found->y;
}
