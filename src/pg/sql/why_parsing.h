// Parses and plans the statement that offload.why() is asked about.
#pragma once

#include <string>
#include <vector>

#include "pg/compat/base.h"

extern "C" {
#include <nodes/parsenodes.h>
#include <nodes/plannodes.h>
}

namespace offload {

class AskedStatement {
 public:
  // The statement may have parameters, as the texts in pg_stat_statements do.
  explicit AskedStatement(const std::string& source);

  // Rules can make several queries of one statement.
  [[nodiscard]] std::vector<Query*> analyze() const;
  // Planning here checks privileges too.
  PlannedStmt* plan(Query* query) const;

 private:
  char* source_;
};

}  // namespace offload
