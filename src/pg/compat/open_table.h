#pragma once

#include "pg/compat/border.h"

extern "C" {
#include <access/relation.h>
#include <utils/rel.h>
}

namespace offload::pg {

// A relation that is open, and locked, for as long as this object lives on the stack.
class OpenTable {
 public:
  OpenTable(Oid table, LOCKMODE lock)
      : relation_(call(try_relation_open, table, lock)), lock_(lock) {}
  OpenTable(const OpenTable&) = delete;
  OpenTable& operator=(const OpenTable&) = delete;
  ~OpenTable() {
    if (relation_ != nullptr) relation_close(relation_, lock_);
  }

  // Returns null if the relation has been dropped.
  [[nodiscard]] Relation get() const { return relation_; }

 private:
  Relation relation_;
  LOCKMODE lock_;
};

}  // namespace offload::pg
