#include "pg/lower/functions/regex_table.h"

#include <algorithm>
#include <array>
#include <list>
#include <variant>

#include "columns/code_point_table.h"
#include "pg/lower/functions/regex_needles.h"
#include "pg/lower/lowering.h"

namespace offload {
namespace {

constexpr size_t kCachedPatterns = 64;

// The host's copy of `regex_header` in kernels/functions/regex.cl. The transitions, a
// CodePointTable of colours and a screen follow it.
struct Header {
  uint32_t initial;
  uint32_t colours;
  uint32_t end_colour;
  uint32_t colour_table_at;
  std::array<uint16_t, 128> ascii_colours;
};

using Table = std::vector<std::byte>;

// Sets each element to the colour of its code point, counting from `first`.
template <typename Colours>
void fill_colours(const RegexNfa& nfa, char32_t first, Colours& colours) {
  auto next = std::ranges::upper_bound(nfa.runs, first, {}, &RegexNfa::Run::first);
  for (auto& colour : colours) {
    if (next != nfa.runs.end() && next->first == first) ++next;
    colour = std::prev(next)->colour;
    ++first;
  }
}

std::vector<uint32_t> colour_table(const RegexNfa& nfa) {
  CodePointTable table;
  CodePointTable::Block block;
  // The last block lies wholly in the last run.
  for (char32_t first = 0; first < nfa.runs.back().first + block.size(); first += block.size()) {
    fill_colours(nfa, first, block);
    table.add_block(block);
  }
  return table.words();
}

Table serialise(const RegexNfa& nfa, const RegexDfa& dfa) {
  const auto transitions = std::as_bytes(std::span(dfa.transitions));
  const std::vector<uint32_t> colours = colour_table(nfa);
  Header header{dfa.initial, static_cast<uint32_t>(nfa.colours),
                static_cast<uint32_t>(nfa.end_colour),
                static_cast<uint32_t>(INTALIGN(sizeof(Header) + transitions.size()))};
  fill_colours(nfa, 0, header.ascii_colours);

  Table table(header.colour_table_at + std::span(colours).size_bytes());
  std::ranges::copy(std::as_bytes(std::span(&header, 1)), table.data());
  std::ranges::copy(transitions, table.data() + sizeof(Header));
  std::ranges::copy(std::as_bytes(std::span(colours)), table.data() + header.colour_table_at);
  const std::string screen = screen_for(required_needles(nfa, dfa));
  std::ranges::copy(std::as_bytes(std::span(screen)), std::back_inserter(table));
  return table;
}

using Outcome = std::variant<Table, Declined>;

Outcome build(Datum pattern, int flags, Oid collation) {
  try {
    const RegexNfa nfa = compile_regex(pattern, flags, collation);
    return serialise(nfa, determinise(nfa));
  } catch (const Declined& declined) {
    return declined;
  } catch (const pg::Failure& failure) {
    // The regular-expression compiler calls no other code, and holds nothing when it raises this
    // error.
    if (failure.data()->sqlerrcode != ERRCODE_INVALID_REGULAR_EXPRESSION) throw;
    return Declined{format_text("it has an {}", failure.what())};
  }
}

struct Cached {
  std::string pattern;
  int flags;
  Oid collation;
  Outcome outcome;
};

}  // namespace

std::span<const std::byte> regex_table(Datum pattern, int flags, Oid collation) {
  const std::string_view source = pg::bytes_of(pattern);
  if (source.size() > kMaxRegexBytes) {
    throw Declined{format_text("its regular expression is longer than {} bytes", kMaxRegexBytes),
                   "Split it into several conditions."};
  }

  static std::list<Cached> cache;  // the most recently used pattern comes first
  const auto found = std::ranges::find_if(cache, [&](const Cached& entry) {
    return entry.pattern == source && entry.flags == flags && entry.collation == collation;
  });
  if (found != cache.end()) {
    cache.splice(cache.begin(), cache, found);
  } else {
    cache.push_front({std::string(source), flags, collation, build(pattern, flags, collation)});
    if (cache.size() > kCachedPatterns) cache.pop_back();
  }
  if (const auto* declined = std::get_if<Declined>(&cache.front().outcome)) throw *declined;
  return std::get<Table>(cache.front().outcome);
}

}  // namespace offload
