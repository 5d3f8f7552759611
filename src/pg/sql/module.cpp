// Where PostgreSQL enters the library.
#include "pg/choice/background_fill.h"
#include "pg/choice/execution.h"
#include "pg/client/former_folder.h"
#include "pg/client/server.h"
#include "pg/client/supervisor.h"
#include "pg/compat/border.h"
#include "pg/compat/settings.h"
#include "pg/compat/versions.h"
#include "pg/nodes/plan/feed_workers.h"
#include "pg/nodes/runs.h"
#include "pg/planner/hooks.h"

OFFLOAD_EXPORT const Pg_magic_struct* PG_MAGIC_FUNCTION_NAME() {
  static const Pg_magic_struct kMagic = OFFLOAD_MAGIC_DATA;
  return &kMagic;
}

OFFLOAD_EXPORT void _PG_init() {
  offload::pg::enter([] {
    offload::settings::define();
    offload::install_planner_hooks();
    offload::install_run_hook();
    offload::install_executor_hooks();
    offload::install_server_hooks();
    offload::remove_former_folder();
    offload::start_server_to_refill();
  });
}

OFFLOAD_EXPORT void pg_offload_feed_main(dsm_segment* /*segment*/, shm_toc* contents) {
  offload::pg::enter([&] { offload::feed_in_worker(contents); });
}

OFFLOAD_EXPORT void pg_offload_fill_main(Datum /*unused*/) {
  offload::pg::enter([] { offload::fill_in_background(); });
}

OFFLOAD_EXPORT void pg_offload_supervisor_main(Datum is_preloaded) {
  offload::pg::enter([&] {
    if (!DatumGetBool(is_preloaded) || offload::has_columns_to_refill())
      offload::supervise_server();
  });
}
