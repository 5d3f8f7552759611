// What every match has, the shortest one has too. So the candidates are that match's substrings,
// and one is required if the automaton has no way to a match that avoids it.
#include "pg/lower/functions/regex_needles.h"

#include <algorithm>
#include <optional>
#include <span>

#include "pg/compat/border.h"

namespace offload {
namespace {

// These limits keep the search within a few milliseconds.
constexpr size_t kMostSearchedTransitions = 4096;
constexpr size_t kMostSearchedColours = 64;
constexpr size_t kLongestNeedle = 8;

using Colours = std::vector<int>;

// Knuth, Morris and Pratt's automaton: how much of `string` has been read, by how much had been and
// by the next colour.
std::vector<Colours> progress_through(std::span<const int> string, int colours) {
  std::vector<Colours> next;
  for (size_t fallback = 0; const int colour : string) {
    next.push_back(next.empty() ? Colours(colours) : next[fallback]);
    fallback = std::exchange(next.back()[colour], next.size());
  }
  return next;
}

// Returns the colours of a shortest text that may match and does not contain `avoided`. Every
// character has some colour other than the unknown one, whether or not it was looked up.
std::optional<Colours> shortest_match(const RegexNfa& nfa, const RegexDfa& dfa,
                                      std::span<const int> avoided) {
  struct Visit {
    size_t row;
    size_t progress;
    size_t previous;
    int colour;
  };
  const std::vector<Colours> next = progress_through(avoided, nfa.colours);
  const size_t width = nfa.colours;
  std::vector<bool> seen(dfa.transitions.size() / width * (avoided.size() + 1));
  std::vector<Visit> visits{{dfa.initial / width}};
  for (size_t at = 0; at < visits.size(); ++at) {
    const Visit visit = visits[at];
    if (visit.row == kRegexMatch || visit.row == kRegexUnsure) {
      Colours path;
      for (size_t back = at; back != 0; back = visits[back].previous)
        path.push_back(visits[back].colour);
      return Colours(path.rbegin(), path.rend());
    }
    for (int colour = 0; colour < nfa.colours; ++colour) {
      const size_t progress = avoided.empty() ? 0 : next[visit.progress][colour];
      if (colour == nfa.unknown_colour || (progress != 0 && progress == avoided.size())) continue;
      const size_t row = dfa.transitions[visit.row * width + colour] / width;
      auto is_seen = seen[row * (avoided.size() + 1) + progress];
      if (!is_seen) visits.push_back({row, progress, at, colour});
      is_seen = true;
    }
  }
  return std::nullopt;
}

// Returns nothing if the colour has no character, or any that is not ASCII.
std::optional<NeedleByte> byte_of(const RegexNfa& nfa, int colour) {
  if (std::ranges::count(nfa.high_colours, colour) != 0) return std::nullopt;
  std::optional<NeedleByte> byte;
  for (auto run = nfa.runs.begin(); run != nfa.runs.end(); ++run) {
    if (run->colour != colour) continue;
    if (run + 1 == nfa.runs.end() || run[1].first > 0x80) return std::nullopt;
    if (!byte) byte = {static_cast<uint8_t>(run->first), 0};
    for (char32_t member = run->first; member < run[1].first; ++member)
      byte->ignored |= member ^ byte->wanted;
  }
  return byte;
}

}  // namespace

std::vector<Needle> required_needles(const RegexNfa& nfa, const RegexDfa& dfa) {
  if (dfa.transitions.size() > kMostSearchedTransitions) return {};
  Colours match = shortest_match(nfa, dfa, {}).value_or(Colours());
  match.resize(std::min(match.size(), kMostSearchedColours));
  std::vector<Needle> needles(1);
  for (size_t end = 1; end <= match.size(); ++end) {
    pg::check_for_interrupts();
    const auto is_required = [&](size_t size) {
      return size <= kLongestNeedle &&
             !shortest_match(nfa, dfa, std::span(match).first(end).last(size));
    };
    const std::optional<NeedleByte> byte = byte_of(nfa, match[end - 1]);
    const bool goes_on = byte && is_required(needles.back().size() + 1);
    if (!goes_on) needles.emplace_back();
    if (byte && (goes_on || is_required(1))) needles.back().push_back(*byte);
  }
  return needles;
}

}  // namespace offload
