#include "codegen/library.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

namespace offload {

extern const char* const kKernelLibrary;

namespace {

// The empty name is that of what every program gets.
std::vector<std::string_view> names_defined_by(std::string_view definition) {
  if (definition.starts_with("#define")) return {names_in(definition).at(1)};
  if (definition.starts_with('#')) return {""};
  if (definition.starts_with("typedef enum"))
    return names_in(definition.substr(definition.find('{')));
  return {names_in(definition.starts_with("typedef")
                       ? definition
                       : definition.substr(0, definition.find_first_of("([")))
              .back()};
}

// The files are formatted, so a definition starts in the first column after one that has ended, and
// a body that is left open at the end of a line is closed in the first column.
std::vector<std::string> split_definitions() {
  std::vector<std::string> definitions;
  std::istringstream lines(kKernelLibrary);
  bool has_ended = true;
  bool is_in_body = false;
  for (std::string line; std::getline(lines, line);) {
    line.erase(std::min(line.size(), line.find("//")));
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.empty()) continue;
    if (has_ended) definitions.emplace_back();
    std::string& definition = definitions.back();
    is_in_body = line.front() != '}' && (is_in_body || line.back() == '{');
    definition += line + '\n';
    has_ended = definition.front() == '#'
                    ? line.back() != '\\'
                    : !is_in_body && (line.back() == ';' || line.back() == '}');
  }
  return definitions;
}

}  // namespace

std::vector<std::string_view> names_in(std::string_view text) {
  const auto is_letter = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_';
  };
  std::vector<std::string_view> names;
  for (const auto* start = text.begin();
       (start = std::find_if(start, text.end(), is_letter)) != text.end();) {
    const auto* end = std::find_if_not(start, text.end(), is_letter);
    names.emplace_back(std::exchange(start, end), end);
  }
  return names;
}

const std::vector<std::string>& library_definitions() {
  static const std::vector<std::string> definitions = split_definitions();
  return definitions;
}

std::string library_for(std::string_view text) {
  const std::vector<std::string>& definitions = library_definitions();
  static const auto by_name = [&] {
    std::multimap<std::string_view, size_t> positions;
    for (size_t index = 0; index < definitions.size(); ++index) {
      for (const std::string_view name : names_defined_by(definitions[index]))
        positions.emplace(name, index);
    }
    return positions;
  }();

  std::vector<bool> is_needed(definitions.size());
  std::vector<std::string_view> pending = names_in(text);
  for (pending.emplace_back(""); !pending.empty();) {
    const auto [first, last] = by_name.equal_range(pending.back());
    pending.pop_back();
    for (auto entry = first; entry != last; ++entry) {
      if (is_needed[entry->second]) continue;
      is_needed[entry->second] = true;
      std::ranges::copy(names_in(definitions[entry->second]), std::back_inserter(pending));
    }
  }
  std::string needed;
  for (size_t index = 0; index < definitions.size(); ++index) {
    if (is_needed[index]) needed += definitions[index];
  }
  return needed;
}

Features features_used_by(std::string_view source) {
  const std::string whole = library_for(source) + std::string(source);
  Features used;
  for (const std::string_view name : names_in(whole)) {
    used.fp64 = used.fp64 || name == "double" || name == "as_double";
    used.long_atomics = used.long_atomics || name.starts_with("atom_");
  }
  return used;
}

}  // namespace offload
