// Reads chunks, whose format src/columns/chunk.h describes. A cell is one row of a column.

INLINE ulong code_at(const bytes codes, const uint width, const uint row) {
#ifdef GPU_SHAPE
  // A GPU would jump through a table to tell the widths apart, and wait for each column in turn.
  const uint at = row * width;
  global const uint* word = (global const uint*)codes + at / 4;
  const uint mask = width >= 4 ? UINT_MAX : (1U << 8 * width) - 1;
  return upsample(width == 8 ? word[1] : 0, (width != 0 ? word[0] : 0) >> at % 4 * 8 & mask);
#else
  if (width == 8) return ((global const ulong*)codes)[row];
  if (width == 4) return ((global const uint*)codes)[row];
  if (width == 2) return ((global const ushort*)codes)[row];
  return width == 1 ? codes[row] : 0;
#endif
}

typedef struct {
  bytes codes;
  ulong base;
  ulong special;
  uint width;
} integer_column;

typedef struct {
  long value;
  bool null;
  FLAG unsure;
} integer_cell;

INLINE integer_column open_integer_column(const bytes chunk) {
  global const chunk_header* header = (global const chunk_header*)chunk;
  return (integer_column){chunk + CHUNK_HEADER_BYTES, header->base, header->special, header->width};
}

INLINE integer_cell integer_cell_of(const integer_column column, const ulong value) {
  return (integer_cell){value, value == column.special, value == column.special + 1};
}

INLINE integer_cell integer_at(const integer_column column, const uint row) {
  return integer_cell_of(column, column.base + code_at(column.codes, column.width, row));
}

// A value with its state, as one word.
INLINE long encode_cell(const long value, const bool null, const bool unsure) {
  return unsure ? UNSURE_CELL : null ? NULL_CELL : value == NULL_CELL ? UNSURE_CELL : value;
}

// A view of stored bytes, of which TEXT_SLACK more can be read. lower() and upper() change no byte
// but set one of the last two fields, so read a text only through the routines of text.cl.
typedef struct {
  bytes start;
  uint size;
  uint flipped;    // 'A' or 'a' if the 26 ASCII letters from there on change their case
  bytes case_map;  // a code point table of the bits that change in each character
} text;

// These macros pass a text by its fields to a function that is not inlined. A CPU would copy the
// struct in wider pieces than it was just written in, and wait for those writes.
#define TEXT_PARAMETERS(a) bytes a##_start, uint a##_size, uint a##_flipped, bytes a##_case_map
#define TEXT_ARGUMENTS(a) a.start, a.size, a.flipped, a.case_map
#define TEXT_FROM_PARAMETERS(a) ((text){a##_start, a##_size, a##_flipped, a##_case_map})

INLINE text text_argument(global const argument* slot) {
  return (text){(bytes)slot + slot->words[0], slot->words[1]};
}

typedef struct {
  bytes codes;
  global const uint* offsets;
  bytes characters;
  uint width;
  uint entries;
} text_column;

typedef struct {
  text value;
  bool null;
  FLAG unsure;
} text_cell;

INLINE text_column open_text_column(const bytes chunk) {
  global const chunk_header* header = (global const chunk_header*)chunk;
  return (text_column){chunk + CHUNK_HEADER_BYTES, (global const uint*)(chunk + header->offsets_at),
                       chunk + header->bytes_at, header->width, header->entries};
}

INLINE text_cell text_entry(const text_column column, const uint entry) {
  const uint marked = column.offsets[entry];
  const uint begin = marked & ~(NULL_ENTRY | UNSURE_ENTRY);
  const uint end = column.offsets[entry + 1] & ~(NULL_ENTRY | UNSURE_ENTRY);
  return (text_cell){(text){column.characters + begin, end - begin}, (marked & NULL_ENTRY) != 0,
                     (marked & UNSURE_ENTRY) != 0};
}

INLINE uint dictionary_code(const text_column column, const uint row) {
  return column.width == 1 ? column.codes[row] : ((global const ushort*)column.codes)[row];
}

INLINE text_cell text_at(const text_column column, const uint row) {
  return text_entry(column, column.width == 0 ? row : dictionary_code(column, row));
}

// The result of a condition on one text column. A memo holds it for each dictionary entry.
typedef struct {
  bool value;
  bool null;
  FLAG unsure;
  bool padding;  // Intel's vectoriser mixes up the work-items' arguments if a cell has three bytes
} test_cell;

INLINE uchar pack_test(const bool value, const bool null, const bool unsure) {
  return value | null << 1 | unsure << 2;
}

INLINE test_cell unpack_test(const uchar packed) {
  return (test_cell){(packed & 1) != 0, (packed & 2) != 0, (packed & 4) != 0};
}

// A dictionary with more entries repeats too few of them within a task, and has no memo.
#ifdef GPU_SHAPE
#define MEMO_ENTRIES 2048
#else
#define MEMO_ENTRIES 8192
#endif

INLINE bool has_memo(const text_column column) {
  return (column.width != 0) & (column.entries <= MEMO_ENTRIES);
}

// A GPU's memo is in words, which are cleared for text_screen_gpu.cl if the column has no memo.
#define MEMO_WORDS (MEMO_ENTRIES / 4)

#define FILL_MEMO(memo, test, column)                                            \
  for (uint word = get_local_id(0); !has_memo(column) && word < MEMO_WORDS;      \
       word += get_local_size(0))                                                \
    memo[word] = 0;                                                              \
  for (uint entry = get_local_id(0); has_memo(column) && entry < column.entries; \
       entry += get_local_size(0))                                               \
  ((local uchar*)memo)[entry] = test(arguments, &budget, text_entry(column, entry))

#define TEST_AT(memo, test, column, row, cell)                                 \
  (has_memo(column) ? ((local const uchar*)memo)[dictionary_code(column, row)] \
                    : test(arguments, &budget, cell))
