// The narrow form of numeric: the number times a power of ten that the plan knows.

typedef long decimal;

INLINE decimal as_decimal(const long a) { return a; }
