// What is worth keeping across restarts, as files named by the hash of what they were made from. It
// is only a cache: nothing here fails.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace offload {

class ProgramStore {
 public:
  ProgramStore(std::filesystem::path folder, uint64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // Returns nothing if the file is missing or damaged.
  [[nodiscard]] std::optional<std::string> read(std::string_view key) const;
  // Makes room by removing the files that were read least lately. Returns whether the file was
  // written.
  [[nodiscard]] bool write(std::string_view key, std::string_view contents) const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  uint64_t max_bytes_;
};

}  // namespace offload
