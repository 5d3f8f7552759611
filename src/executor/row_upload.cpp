#include "executor/row_upload.h"

#include "codegen/kernel.h"

namespace offload {
namespace {

constexpr size_t kBatchRows = 1 << 17;

}  // namespace

RowUpload::RowUpload(Connection& connection, LoweredScan lowered, PlanState* source)
    : connection_(connection),
      lowered_(std::move(lowered)),
      arguments_(lowered_.arguments, pg::call(CreateExprContext, source->state)),
      extractor_(ExecGetResultType(source), lowered_.columns),
      jobs_(connection, arguments_.block(), {}) {
  arguments_.compute();
}

bool RowUpload::open(OpenScan request) {
  request.source = generate_kernel(lowered_.pipeline, request.shape);
  request.pipeline = lowered_.pipeline.shape();
  request.role = GetSessionUserId();
  return connection_.ask<ProgramState>(request).ready;
}

bool RowUpload::add(TupleTableSlot* row) {
  extractor_.add_row(row);
  return (++rows_ < kBatchRows && !extractor_.is_full()) || send();
}

bool RowUpload::send() {
  while (!jobs_.wants_more()) {
    if (!take_result()) return false;
  }
  rows_ = 0;
  jobs_.add(extractor_, {});
  jobs_.end_segment();
  jobs_.send();
  return true;
}

// A match is a row whose key is unsure.
bool RowUpload::take_result() {
  const JobResult result = jobs_.take().result;
  return !result.is_too_large && result.matches.empty();
}

bool RowUpload::finish() {
  if (rows_ > 0 && !send()) return false;
  while (jobs_.is_busy()) {
    if (!take_result()) return false;
  }
  return true;
}

void RowUpload::close() {
  jobs_.settle();
  connection_.send(CloseScan{});
}

}  // namespace offload
