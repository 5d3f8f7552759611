#pragma once

#include <vector>

#include "pg/compat/nodes.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {

// Makes a scan's result from the row in its slot. A sequential scan hands that slot on as it is
// where it can, but a custom scan must project, so plain columns are copied without an expression.
class Projection {
 public:
  explicit Projection(const ScanState& scan) : general_(scan.ps.ps_ProjInfo) {
    for (const TargetEntry* entry : pg::elements<TargetEntry>(scan.ps.plan->targetlist)) {
      const int attribute = IsA(entry->expr, Var) ? pg::as<Var>(entry->expr)->varattno : 0;
      is_plain_ = is_plain_ && attribute > 0;
      last_attribute_ = std::max(last_attribute_, attribute);
      sources_.push_back(attribute - 1);
    }
  }

  // Raises PostgreSQL's errors.
  TupleTableSlot* of(TupleTableSlot* row) const {
    if (general_ == nullptr) return row;
    if (!is_plain_) {
      general_->pi_exprContext->ecxt_scantuple = row;
      return ExecProject(general_);
    }
    TupleTableSlot* result = general_->pi_state.resultslot;
    if (TTS_SHOULDFREE(result)) ExecClearTuple(result);
    slot_getsomeattrs(row, last_attribute_);
    for (size_t index = 0; index < sources_.size(); ++index) {
      result->tts_values[index] = row->tts_values[sources_[index]];
      result->tts_isnull[index] = row->tts_isnull[sources_[index]];
    }
    result->tts_flags &= ~TTS_FLAG_EMPTY;
    result->tts_nvalid = static_cast<AttrNumber>(sources_.size());
    return result;
  }

 private:
  ProjectionInfo* general_;
  bool is_plain_ = true;
  int last_attribute_ = 0;
  std::vector<int> sources_;
};

}  // namespace offload
