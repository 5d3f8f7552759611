#include "pg/lower/functions/regex_nfa.h"

#include "pg/lower/lowering.h"

// The regular-expression engine's type `chr` clashes with the SQL function, so this file must not
// see utils/builtins.h.
extern "C" {
#include <regex/regguts.h>
}

namespace offload {
namespace {

// A class such as \w costs a call to the locale for each character, so only Unicode's first two
// planes are asked about. They hold every script in common use, and the emoji.
constexpr chr kClassifiedEnd = 0x20000;
constexpr chr kUnicodeEnd = 0x110000;

// regexport.h would do, but it follows every path through lookaround arcs, of which a short pattern
// can have billions.
void copy_states(const cnfa& search, RegexNfa& nfa) {
  nfa.states.resize(search.nstates);
  for (int index = 0; index < search.nstates; ++index) {
    RegexNfa::State& state = nfa.states[index];
    for (const carc* arc = search.states[index]; arc->co != COLORLESS; ++arc) {
      if (arc->co == RAINBOW) {
        state.after_any_character.push_back(arc->to);
      } else if (arc->co >= search.ncolors) {
        state.after_lookaround.push_back(arc->to);
      } else {
        state.arcs.push_back({arc->co, arc->to});
      }
    }
  }
}

void copy_colours(colormap* map, RegexNfa& nfa) {
  const auto look_up = [&](chr code) {
    const int colour = GETCOLOR(map, code);
    if (nfa.runs.empty() || nfa.runs.back().colour != colour) nfa.runs.push_back({code, colour});
  };
  nfa.high_colours.assign(map->hicolormap,
                          std::next(map->hicolormap, map->hiarrayrows * map->hiarraycols));
  const bool has_classes = map->hiarraycols > 1;
  for (chr code = 0; code < (has_classes ? kClassifiedEnd : MAX_SIMPLE_CHR + 2); ++code) {
    look_up(code);
  }
  if (has_classes) return nfa.runs.push_back({kClassifiedEnd, nfa.unknown_colour});

  // The colour can then change only at the edges of the ranges that the pattern names.
  for (const colormaprange& range : std::span(map->cmranges, map->numcmranges)) {
    if (range.cmin < kUnicodeEnd) look_up(range.cmin);
    if (range.cmax + 1 < kUnicodeEnd) look_up(range.cmax + 1);
  }
}

}  // namespace

int regex_flags(bool ignore_case) { return REG_ADVANCED | (ignore_case ? REG_ICASE : 0); }

int regex_flags_of_letters(std::string_view letters) {
  int flags = REG_ADVANCED;
  for (const char letter : letters) {
    switch (letter) {
      case 'b': flags &= ~(REG_ADVANCED | REG_QUOTE); break;
      case 'q': flags = (flags & ~REG_ADVANCED) | REG_QUOTE; break;
      case 'c': flags &= ~REG_ICASE; break;
      case 'i': flags |= REG_ICASE; break;
      case 'm':
      case 'n': flags |= REG_NEWLINE; break;
      case 'p': flags = (flags & ~REG_NEWLINE) | REG_NLSTOP; break;
      case 'w': flags = (flags & ~REG_NEWLINE) | REG_NLANCH; break;
      case 's': flags &= ~REG_NEWLINE; break;
      case 't': flags &= ~REG_EXPANDED; break;
      case 'x': flags |= REG_EXPANDED; break;
      // The flag 'e' is declined too, since for it PostgreSQL does not select the dialect that its
      // manual names.
      default:
        throw Declined{"its regular expression has a flag that the device does not support",
                       "Use only the flags b, c, i, m, n, p, q, s, t, w and x."};
    }
  }
  return flags;
}

RegexNfa compile_regex(Datum pattern, int flags, Oid collation) {
  // The pattern is compiled with the flags that PostgreSQL's own operators use, so that a recheck
  // finds it in their cache.
  const regex_t* compiled = pg::call(
      [&] { return RE_compile_and_cache(DatumGetTextPP(pattern), flags | REG_NOSUB, collation); });
  auto* inside = reinterpret_cast<guts*>(compiled->re_guts);
  const cnfa& search = inside->search;
  RegexNfa nfa{
      .initial = search.pre,
      .final = search.post,
      .colours = search.ncolors + 1,
      // The first colour in `bos` and in `eos` is for a text that is only part of a line.
      .begin_colour = search.bos[1],
      .end_colour = search.eos[1],
      .unknown_colour = search.ncolors,
      .exact = (compiled->re_info & REG_UBACKREF) == 0 && (search.flags & HASLACONS) == 0,
  };
  copy_states(search, nfa);
  // Colours above U+07FF are computed on demand, under the collation that was set last.
  pg::call(pg_set_regex_collation, collation);
  copy_colours(&inside->cmap, nfa);
  return nfa;
}

}  // namespace offload
