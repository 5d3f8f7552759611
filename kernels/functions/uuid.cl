// A uuid is two big-endian words, so that it is ordered as they are.

typedef struct {
  ulong high;
  ulong low;
} uuid;

INLINE uuid uuid_argument(global const argument* slot) {
  return (uuid){slot->words[0], slot->words[1]};
}

INLINE uuid uuid_from_complements(const long high, const long low) { return (uuid){~high, ~low}; }

INLINE bool uuid_equal(const uuid a, const uuid b) { return (a.high == b.high) & (a.low == b.low); }

INLINE bool uuid_less(const uuid a, const uuid b) {
  return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
}
