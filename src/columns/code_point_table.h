// A number for each Unicode code point, in two levels so that equal blocks are stored once.
// code_point_entry in kernels/functions/text.cl reads it from a table argument.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace offload {

class CodePointTable {
 public:
  static constexpr uint32_t kBlockSize = 256;
  using Block = std::array<uint32_t, kBlockSize>;

  // Adds the entries of the next code points, starting from 0. The last block also serves all the
  // code points above it.
  void add_block(const Block& block);

  // The last block's number, where each block starts, and the distinct blocks. There must be at
  // least one block.
  [[nodiscard]] std::vector<uint32_t> words() const;

 private:
  std::map<Block, uint32_t> numbers_;  // the number of each distinct block
  std::vector<uint32_t> index_;
};

}  // namespace offload
