#include "server/compile/program_store.h"

#include <unistd.h>
#include <xxhash.h>

#include <fstream>
#include <map>
#include <sstream>

#include "common/format.h"

namespace offload {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format_text("{:016x}{:016x}", hash.high64, hash.low64);
}

// A file's first line. It also tells a file that was given another's name.
std::string seal(std::string_view key, std::string_view contents) {
  return digest(key) + digest(contents);
}

}  // namespace

std::optional<std::string> ProgramStore::read(std::string_view key) const {
  const fs::path path = folder_ / digest(key);
  std::ifstream file(path, std::ios::binary);
  std::string first_line;
  std::ostringstream rest;
  if (!std::getline(file, first_line) || !(rest << file.rdbuf()) ||
      first_line != seal(key, rest.view()))
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::move(rest).str();
}

bool ProgramStore::write(std::string_view key, std::string_view contents) const {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  const fs::path partial = folder_ / format_text("partial.{}", gettid());
  std::ofstream file(partial, std::ios::binary);
  file << seal(key, contents) << '\n' << contents;
  file.close();
  if (file) fs::rename(partial, folder_ / digest(key), failure);
  const bool is_written = file && !failure;
  fs::remove(partial, failure);
  trim();
  return is_written;
}

void ProgramStore::trim() const {
  std::error_code failure;
  std::multimap<fs::file_time_type, std::pair<fs::path, uint64_t>, std::greater<>> newest_first;
  for (fs::directory_iterator entry(folder_, failure); entry != fs::directory_iterator();
       entry.increment(failure)) {
    const uint64_t bytes = entry->file_size(failure);
    if (!failure)
      newest_first.emplace(entry->last_write_time(failure), std::pair(entry->path(), bytes));
  }
  // The folder may be on a small tmpfs, in which pg_stat_statements needs room too.
  const uint64_t most = std::min<uint64_t>(max_bytes_, fs::space(folder_, failure).capacity / 4);
  uint64_t total = 0;
  for (const auto& [time, file] : newest_first) {
    if ((total += file.second) > most) fs::remove(file.first, failure);
  }
}

}  // namespace offload
