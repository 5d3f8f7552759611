#include "pg/lower/functions/regex_dfa.h"

#include <algorithm>
#include <map>

#include "pg/lower/lowering.h"

namespace offload {
namespace {

// The most arcs that may be followed. The limit bounds time and memory where there are few states,
// but each is a large set.
constexpr size_t kMaxSteps = 4'000'000;

[[noreturn]] void decline(const std::string& excess) {
  throw Declined{"its regular expression needs " + excess,
                 "Lower its repetition counts, or split it into several conditions."};
}

class SubsetConstruction {
 public:
  explicit SubsetConstruction(const RegexNfa& nfa)
      : nfa_(nfa), width_(nfa.colours), seen_(nfa.states.size()) {}

  RegexDfa run() {
    for (size_t verdict = 0; verdict < kRegexVerdicts; ++verdict) add_row(nullptr);
    const uint16_t initial = state_of(successors({nfa_.initial})[nfa_.begin_colour]);
    for (size_t row = kRegexVerdicts; row < rows_.size(); ++row) {
      pg::check_for_interrupts();
      const std::vector<Subset> next = successors(*rows_[row]);
      for (int colour = 0; colour < nfa_.colours; ++colour) {
        const uint16_t state =
            colour == nfa_.unknown_colour ? kRegexUnsure * width_ : state_of(next[colour]);
        transitions_[row * width_ + colour] = state;
      }
    }
    return {initial, std::move(transitions_)};
  }

 private:
  using Subset = std::vector<int>;

  // Returns, for each colour, where the arcs out of `subset` lead, perhaps more than once.
  std::vector<Subset> successors(const Subset& subset) {
    std::vector<Subset> next(width_);
    Subset after_any;
    for (const int member : subset) {
      const RegexNfa::State& state = nfa_.states[member];
      spend(state.arcs.size() + state.after_any_character.size() * width_);
      for (const RegexNfa::Arc& arc : state.arcs) next[arc.colour].push_back(arc.target);
      std::ranges::copy(state.after_any_character, std::back_inserter(after_any));
    }
    for (int colour = 0; colour < nfa_.colours; ++colour) {
      if (colour == nfa_.begin_colour || colour == nfa_.end_colour) continue;
      std::ranges::copy(after_any, std::back_inserter(next[colour]));
    }
    return next;
  }

  // Returns the given states, sorted, with those that they reach if every lookaround holds.
  Subset closure(Subset pending) {
    Subset subset;
    while (!pending.empty()) {
      const int member = pending.back();
      pending.pop_back();
      if (seen_[member]) continue;
      seen_[member] = true;
      subset.push_back(member);
      const Subset& further = nfa_.states[member].after_lookaround;
      spend(further.size());
      std::ranges::copy(further, std::back_inserter(pending));
    }
    for (const int member : subset) seen_[member] = false;
    std::ranges::sort(subset);
    return subset;
  }

  uint16_t state_of(const Subset& targets) {
    Subset subset = closure(targets);
    if (subset.empty()) return kRegexNoMatch * width_;
    if (std::ranges::binary_search(subset, nfa_.final)) {
      return (nfa_.exact ? kRegexMatch : kRegexUnsure) * width_;
    }
    const auto [entry, is_new] = states_.try_emplace(std::move(subset), transitions_.size());
    if (is_new) add_row(&entry->first);
    return entry->second;
  }

  void add_row(const Subset* subset) {
    rows_.push_back(subset);
    if (rows_.size() > kMaxRegexStates)
      decline(format_text("more than {} states", kMaxRegexStates));
    if (rows_.size() * width_ > kMaxRegexTransitions) {
      decline(format_text("more than {} transitions", kMaxRegexTransitions));
    }
    // A verdict's row leads back to itself. The others are overwritten.
    transitions_.insert(transitions_.end(), width_, transitions_.size());
  }

  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > kMaxSteps) decline("too much work to turn into a table");
  }

  const RegexNfa& nfa_;
  const size_t width_;
  std::map<Subset, uint16_t> states_;
  std::vector<const Subset*> rows_;
  std::vector<uint16_t> transitions_;
  std::vector<bool> seen_;
  size_t steps_ = 0;
};

}  // namespace

RegexDfa determinise(const RegexNfa& nfa) { return SubsetConstruction(nfa).run(); }

}  // namespace offload
