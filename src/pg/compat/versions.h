// What differs between PostgreSQL's major versions. Those that can raise an error go through
// pg::call.
#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <catalog/pg_class_d.h>
#include <catalog/pg_proc_d.h>
#include <executor/execPartition.h>
#include <nodes/pathnodes.h>
#include <optimizer/appendinfo.h>
#include <optimizer/pathnode.h>
#include <pgstat.h>
#include <storage/buf_internals.h>
#include <storage/bufmgr.h>
#include <utils/acl.h>
#include <utils/datetime.h>
#include <utils/lsyscache.h>
#include <utils/pg_locale.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
#include <utils/wait_event.h>
}

namespace offload::pg {

// For pg_stat_activity.
inline uint32 device_wait_event() {
#if PG_VERSION_NUM >= 170000
  static uint32 event = 0;
  if (event == 0) event = WaitEventExtensionNew("OffloadDevice");
  return event;
#else
  return PG_WAIT_EXTENSION;
#endif
}

#if PG_VERSION_NUM >= 170000
inline bool snapshots_can_expire() { return false; }
inline void check_snapshot_age(Snapshot /*snapshot*/, Relation /*relation*/, Buffer /*buffer*/) {}
#else
inline bool snapshots_can_expire() { return old_snapshot_threshold >= 0; }
inline void check_snapshot_age(Snapshot snapshot, Relation relation, Buffer buffer) {
  TestForOldSnapshot(snapshot, relation, BufferGetPage(buffer));
}
#endif

#if PG_VERSION_NUM >= 160000

inline RelFileLocator file_locator(Relation relation) { return relation->rd_locator; }

inline SubTransactionId first_new_file_subid(Relation relation) {
  return relation->rd_firstRelfilelocatorSubid;
}

inline BufferTag heap_buffer_tag(Relation relation, BlockNumber block) {
  BufferTag tag;
  InitBufferTag(&tag, &relation->rd_locator, MAIN_FORKNUM, block);
  return tag;
}

inline PgStat_Counter& rows_read(PgStat_TableStatus* status) {
  return status->counts.tuples_returned;
}

inline bool owns_table(Oid table) {
  return object_ownercheck(RelationRelationId, table, GetUserId());
}

inline bool anyone_may_execute(Oid function) {
  return object_aclcheck(ProcedureRelationId, function, ACL_ID_PUBLIC, ACL_EXECUTE) == ACLCHECK_OK;
}

inline int decode_zone_abbreviation(char* name, int* east, pg_tz** rules) {
  int kind = UNKNOWN_FIELD;
  DateTimeErrorExtra unused;
  return DecodeTimezoneAbbrev(0, name, &kind, east, rules, &unused) == 0 ? kind : UNKNOWN_FIELD;
}

inline Node* in_terms_of_child(PlannerInfo* root, Node* expression, RelOptInfo* child) {
  return adjust_appendrel_attrs_multilevel(root, expression, child, child->top_parent);
}

// Without the keys that the planner has found to be redundant.
inline List* group_clauses(const PlannerInfo* root) { return root->processed_groupClause; }
inline List* distinct_clauses(const PlannerInfo* root) { return root->processed_distinctClause; }

// The aggregate then sorts its own input for DISTINCT or ORDER BY.
inline void forget_presorting(Aggref* aggregate) { aggregate->aggpresorted = false; }

#else

inline RelFileNode file_locator(Relation relation) { return relation->rd_node; }

inline SubTransactionId first_new_file_subid(Relation relation) {
  return relation->rd_firstRelfilenodeSubid;
}

inline BufferTag heap_buffer_tag(Relation relation, BlockNumber block) {
  BufferTag tag;
  INIT_BUFFERTAG(tag, relation->rd_node, MAIN_FORKNUM, block);
  return tag;
}

inline PgStat_Counter& rows_read(PgStat_TableStatus* status) {
  return status->t_counts.t_tuples_returned;
}

inline bool owns_table(Oid table) { return pg_class_ownercheck(table, GetUserId()); }

inline bool anyone_may_execute(Oid function) {
  return pg_proc_aclcheck(function, ACL_ID_PUBLIC, ACL_EXECUTE) == ACLCHECK_OK;
}

inline int decode_zone_abbreviation(char* name, int* east, pg_tz** rules) {
  return DecodeTimezoneAbbrev(0, name, east, rules);
}

inline Node* in_terms_of_child(PlannerInfo* root, Node* expression, RelOptInfo* child) {
  return adjust_appendrel_attrs_multilevel(root, expression, child->relids,
                                           child->top_parent_relids);
}

inline List* group_clauses(const PlannerInfo* root) { return root->parse->groupClause; }
inline List* distinct_clauses(const PlannerInfo* root) { return root->parse->distinctClause; }

inline void forget_presorting(Aggref* /*aggregate*/) {}

#endif

#if PG_VERSION_NUM >= 180000
inline Bitmapset* unpruned_members(PartitionPruneState* pruning) {
  return ExecFindMatchingSubPlans(pruning, false, nullptr);
}
inline char* main_file_path(Relation relation) {
  return pstrdup(relpathperm(relation->rd_locator, MAIN_FORKNUM).str);
}
inline bool sorts_as_c(Oid collation) {
  return pg_newlocale_from_collation(collation)->collate_is_c;
}
inline bool has_c_characters(Oid collation) {
  return pg_newlocale_from_collation(collation)->ctype_is_c;
}
inline bool is_btree_operator(Oid comparison) {
  return get_op_index_interpretation(comparison) != NIL;
}
inline bool is_less_than(Oid ordering) {
  Oid unused = InvalidOid;
  CompareType kind = COMPARE_INVALID;
  return get_ordering_op_properties(ordering, &unused, &unused, &kind) && kind == COMPARE_LT;
}
inline bool may_be_added(RelOptInfo* relation, Cost startup, Cost total) {
  return add_path_precheck(relation, 0, startup, total, NIL, nullptr);
}
inline bool may_be_added_as_partial(RelOptInfo* relation, Cost total) {
  return add_partial_path_precheck(relation, 0, total, NIL);
}
#define OFFLOAD_MAGIC_DATA PG_MODULE_MAGIC_DATA(.name = "pg_offload")
#else
inline Bitmapset* unpruned_members(PartitionPruneState* pruning) {
  return ExecFindMatchingSubPlans(pruning, false);
}
inline char* main_file_path(Relation relation) {
  return relpathperm(file_locator(relation), MAIN_FORKNUM);
}
inline bool sorts_as_c(Oid collation) { return lc_collate_is_c(collation); }
inline bool has_c_characters(Oid collation) { return lc_ctype_is_c(collation); }
inline bool is_btree_operator(Oid comparison) {
  return get_op_btree_interpretation(comparison) != NIL;
}
inline bool is_less_than(Oid ordering) {
  Oid unused = InvalidOid;
  int16 strategy = 0;
  return get_ordering_op_properties(ordering, &unused, &unused, &strategy) &&
         strategy == BTLessStrategyNumber;
}
inline bool may_be_added(RelOptInfo* relation, Cost startup, Cost total) {
  return add_path_precheck(relation, startup, total, NIL, nullptr);
}
inline bool may_be_added_as_partial(RelOptInfo* relation, Cost total) {
  return add_partial_path_precheck(relation, total, NIL);
}
#define OFFLOAD_MAGIC_DATA PG_MODULE_MAGIC_DATA
#endif

}  // namespace offload::pg
