// offload.queries and offload.reset_queries()
#include "pg/choice/cluster_history.h"
#include "pg/compat/result_set.h"

extern "C" {
#include <catalog/pg_authid.h>
#include <miscadmin.h>
#include <utils/acl.h>
}

namespace offload {
namespace {

pg::Field mean_ms(const QueryHistory::Totals& totals) {
  return totals.calls == 0 ? pg::Field(std::nullopt)
                           : pg::Field(totals.elapsed_ns / 1e6 / totals.calls);
}

// The view puts a shape's rows together. Each has a row without a device.
void add_shape(const HistoryFile::Entry& entry, pg::ResultSet& rows) {
  const QueryHistory& history = entry.history;
  const Verdict verdict = history.latest_verdict();
  const auto add = [&](std::string_view device, const QueryHistory::Totals& totals) {
    rows.add({Oid{entry.key.role}, Oid{entry.key.database},
              entry.key.query_id == 0 ? pg::Field(std::nullopt)
                                      : pg::Field(static_cast<int64_t>(entry.key.query_id)),
              static_cast<int64_t>(entry.key.shape), std::string(device),
              static_cast<int64_t>(totals.calls), mean_ms(totals),
              verdict.device.empty() ? std::string("stock") : verdict.device, verdict.reason,
              static_cast<int64_t>(history.fallbacks()), history.saved_ns() / 1e6,
              pg::Field::time(entry.last_run)});
  };
  add("", history.in_stock());
  for (const QueryHistory::OnDevice& device : history.devices()) {
    if (device.totals.calls != 0) add(device.id.view(), device.totals);
  }
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_list_queries) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    const HistoryFile* file = history_file();
    if (file == nullptr) return;
    const bool sees_all = pg::call(has_privs_of_role, GetUserId(), ROLE_PG_READ_ALL_STATS);
    for (const HistoryFile::Entry& entry : file->entries()) {
      if (sees_all || entry.key.role == GetUserId()) add_shape(entry, rows);
    }
  });
  PG_RETURN_VOID();
}

OFFLOAD_SQL_FUNCTION(offload_reset_queries) {
  pg::enter([] {
    if (HistoryFile* file = history_file()) file->clear();
  });
  PG_RETURN_VOID();
}

}  // namespace offload
