#include "pg/lower/functions/case_map.h"

#include <array>
#include <map>
#include <stdexcept>
#include <string>

#include "columns/code_point_table.h"
#include "pg/lower/functions/text.h"

extern "C" {
#include <mb/pg_wchar.h>
#include <utils/formatting.h>
}

namespace offload {
namespace {

constexpr uint32_t kUnsureCase = 1U << 31;
constexpr uint32_t kAsciiCaseBit = 0x20;
constexpr char32_t kAsciiEnd = 0x80;
// Later planes have no letters with case today and are seldom used. Asking takes ten times longer.
constexpr char32_t kAskedEnd = 0x20000;
constexpr char32_t kSeparator = U' ';

// Each of ICU's rules about neighbours involves a character that behaves differently after one of
// these: a final sigma, the dots and accents of Turkish and Lithuanian, and Greek vowels.
constexpr std::array kIcuContexts{U'I', U'i', U'\u03AC', U'\u0390'};

bool is_asked(char32_t character) {
  return character != 0 && character != kSeparator && !is_utf16_surrogate_first(character) &&
         !is_utf16_surrogate_second(character);
}

class CaseOracle {
 public:
  CaseOracle(LetterCase wanted, Oid collation)
      : convert_(wanted == LetterCase::Lower ? str_tolower : str_toupper), collation_(collation) {
    if (uses_libc(collation)) return;
    for (const char32_t context : kIcuContexts) contexts_[context] = ask({context});
  }

  [[nodiscard]] CodePointTable::Block block_from(char32_t first) const {
    std::u32string question;
    for (char32_t character = first; character < first + CodePointTable::kBlockSize; ++character) {
      if (!is_asked(character)) continue;
      question += {character, kSeparator};
      for (const auto& context : contexts_) question += {context.first, character, kSeparator};
    }
    const std::u32string answer = ask(question);
    std::u32string_view unread = answer;
    CodePointTable::Block block{};
    for (uint32_t i = 0; i < block.size(); ++i) {
      if (is_asked(first + i)) block[i] = take_entry(first + i, unread);
    }
    return block;
  }

 private:
  static std::u32string_view take_field(std::u32string_view& unread) {
    const size_t size = unread.find(kSeparator);
    if (size == std::u32string_view::npos) throw std::logic_error("a change of case lost a space");
    const std::u32string_view field = unread.substr(0, size);
    unread.remove_prefix(size + 1);
    return field;
  }

  uint32_t take_entry(char32_t character, std::u32string_view& unread) const {
    const std::u32string_view alone = take_field(unread);
    bool is_simple = alone.size() == 1;
    for (const auto& [context, converted] : contexts_) {
      const std::u32string_view both = take_field(unread);
      is_simple =
          is_simple && both.starts_with(converted) && both.substr(converted.size()) == alone;
    }
    return is_simple ? character ^ alone.front() : kUnsureCase;
  }

  [[nodiscard]] std::u32string ask(const std::u32string& question) const {
    std::vector<pg_wchar> characters(question.begin(), question.end());
    std::string bytes(question.size() * MAX_MULTIBYTE_CHAR_LEN + 1, '\0');
    const int size = pg_wchar2mb_with_len(characters.data(), bytes.data(), characters.size());
    char* converted = pg::call(convert_, bytes.data(), size, collation_);
    characters.resize(strlen(converted) + 1);
    const int length = pg_mb2wchar_with_len(converted, characters.data(), characters.size() - 1);
    pg::call(pfree, converted);
    return {characters.begin(), characters.begin() + length};
  }

  decltype(&str_tolower) convert_;
  Oid collation_;
  std::map<char32_t, std::u32string> contexts_;  // each context, and what it becomes
};

bool only_flips_ascii_letters(const CodePointTable::Block& block, char32_t first_letter) {
  for (char32_t character = 1; character < kAsciiEnd; ++character) {
    const bool is_letter = character - first_letter <= 'Z' - 'A';
    if (block[character] != (is_letter ? kAsciiCaseBit : 0)) return false;
  }
  return true;
}

std::vector<uint32_t> build_case_map(LetterCase wanted, Oid collation) {
  const CaseOracle oracle(wanted, collation);
  CodePointTable table;
  CodePointTable::Block block = oracle.block_from(0);
  const char32_t letter = first_changed_letter(wanted);
  block[0] = only_flips_ascii_letters(block, letter) ? letter : 0;
  table.add_block(block);
  for (char32_t first = block.size(); first < kAskedEnd; first += block.size()) {
    table.add_block(oracle.block_from(first));
  }
  block.fill(kUnsureCase);
  table.add_block(block);
  return table.words();
}

}  // namespace

// PostgreSQL too keeps what it learns about a collation for the life of the connection.
const std::vector<uint32_t>& case_map(LetterCase wanted, Oid collation) {
  static std::map<std::pair<LetterCase, Oid>, std::vector<uint32_t>> maps;
  std::vector<uint32_t>& words = maps[{wanted, collation}];
  if (words.empty()) words = build_case_map(wanted, collation);
  return words;
}

}  // namespace offload
