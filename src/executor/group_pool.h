// Lets the processes of a parallel plan merge their groups as words, so that a group passes through
// Gather once, and not once for each process. It lies in shared memory, in front of its words.
//
// A process that has finished takes what is there and merges it into its own. Once it finds the
// pool empty it leaves its groups there, unless nobody is left to take them. Nobody waits for
// another.
#pragma once

#include <span>
#include <vector>

#include "postgres/base.h"
#include "support/group_shape.h"

extern "C" {
#include <storage/lwlock.h>
}

namespace offload {

class GroupPool {
 public:
  struct Exchange {
    std::vector<uint64_t> taken;  // if there are any, the caller is still inside
    bool has_given = false;
  };

  static size_t bytes_for(size_t words) { return sizeof(GroupPool) + words * sizeof(uint64_t); }
  explicit GroupPool(size_t words);

  // False if the others' groups have another shape. Who has entered must exchange until it has
  // left.
  bool enter(GroupShape shape);
  Exchange exchange(std::span<const uint64_t> own);

 private:
  uint64_t* words() { return reinterpret_cast<uint64_t*>(this + 1); }

  LWLock lock_{};
  GroupShape shape_;
  int inside_ = 0;
  size_t capacity_;
  size_t size_ = 0;
};

}  // namespace offload
