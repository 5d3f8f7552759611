#pragma once

#include "pg/compat/base.h"

namespace offload {

// The results of an expression for the values of its one input, a varlena. Its functions raise
// PostgreSQL's errors. Once it is full it starts afresh, or rests if it has saved little.
class ValueMemo {
 public:
  // The memo allocates below the current memory context.
  ValueMemo(int16 result_length, bool result_by_value);

  // Returns null unless the memo has the input. After a miss, it expects that input's result.
  const NullableDatum* find(Datum input);
  void remember(NullableDatum result);

 private:
  struct Entry {
    const char* input;
    uint32_t size;
    uint32_t hash;
    NullableDatum result;
  };

  [[nodiscard]] Entry& slot_for(const Entry& wanted) const;
  void make_room();

  MemoryContext memory_;
  int16 result_length_;
  bool result_by_value_;
  Entry* slots_ = nullptr;
  size_t slot_count_ = 0;
  size_t entries_ = 0;
  size_t hits_ = 0;
  size_t inputs_to_skip_ = 0;
  Entry missed_{};
};

}  // namespace offload
