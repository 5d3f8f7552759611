// What differs between PostgreSQL's major versions. The functions that can raise an error go
// through pg::call.
#pragma once

#include "pg/compat/base.h"

#include <vector>

#include "pg/compat/border.h"

extern "C" {
#include <access/heapam.h>
#include <access/table.h>
#include <catalog/pg_class_d.h>
#include <catalog/pg_collation_d.h>
#include <catalog/pg_database_d.h>
#include <catalog/pg_proc_d.h>
#include <executor/executor.h>
#include <executor/instrument.h>
#include <nodes/pathnodes.h>
#include <optimizer/appendinfo.h>
#include <optimizer/pathnode.h>
#include <pgstat.h>
#include <storage/buf_internals.h>
#include <storage/bufmgr.h>
#include <tcop/tcopprot.h>
#include <utils/acl.h>
#include <utils/datetime.h>
#include <utils/lsyscache.h>
#include <utils/pg_locale.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
#include <utils/wait_event.h>
}

namespace offload::pg {

inline constexpr bool kHasInfiniteIntervals = PG_VERSION_NUM >= 170000;
// Whether extract(quarter) of a negative interval is negative.
inline constexpr bool kHasSignedQuarters = PG_VERSION_NUM >= 180000;
// Whether ReadRecentBuffer raises a buffer's usage count.
inline constexpr bool kRecentReadsCountAsUse = PG_VERSION_NUM >= 190000;
// The elements that follow the sums in a regression's state. PostgreSQL 19 keeps there the value of
// an input that never varies, or else NaN.
inline constexpr int kRegressionConstants = PG_VERSION_NUM >= 190000 ? 2 : 0;

// EXPLAIN (GENERIC_PLAN) has no values for the parameters.
inline bool has_parameter_values([[maybe_unused]] int executor_flags) {
#if PG_VERSION_NUM >= 160000
  return (executor_flags & EXEC_FLAG_EXPLAIN_GENERIC) == 0;
#else
  return true;
#endif
}

inline void check_table_privileges(const PlannedStmt* statement) {
#if PG_VERSION_NUM >= 160000
  ExecCheckPermissions(statement->rtable, statement->permInfos, true);
#else
  ExecCheckRTPerms(statement->rtable, true);
#endif
}

// Returns the wait event that pg_stat_activity shows while a backend waits for a device.
inline uint32 device_wait_event() {
#if PG_VERSION_NUM >= 170000
  static uint32 event = 0;
  if (event == 0) event = WaitEventExtensionNew("OffloadDevice");
  return event;
#else
  // The low bits are not shown, and tell our waits from those of other extensions.
  return PG_WAIT_EXTENSION | 0x0FF1;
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

inline bool may_execute(Oid function, Oid role) {
  return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

inline int decode_zone_abbreviation(char* name, int* east, pg_tz** rules) {
  int kind = UNKNOWN_FIELD;
  DateTimeErrorExtra unused;
  return DecodeTimezoneAbbrev(0, name, &kind, east, rules, &unused) == 0 ? kind : UNKNOWN_FIELD;
}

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

inline bool may_execute(Oid function, Oid role) {
  return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

inline int decode_zone_abbreviation(char* name, int* east, pg_tz** rules) {
  return DecodeTimezoneAbbrev(0, name, east, rules);
}

#endif

#if PG_VERSION_NUM >= 180000
// Returns null unless the executor can prune members of the Append or MergeAppend.
inline const PartitionPruneInfo* pruning_of(const PlannedStmt* statement, const Plan* append) {
  const int index = IsA(append, Append)
                        ? reinterpret_cast<const Append*>(append)->part_prune_index
                        : reinterpret_cast<const MergeAppend*>(append)->part_prune_index;
  return index < 0 ? nullptr : list_nth_node(PartitionPruneInfo, statement->partPruneInfos, index);
}

inline bool is_valid_not_null(Relation relation, AttrNumber attribute) {
  return TupleDescCompactAttr(RelationGetDescr(relation), attribute - 1)->attnullability ==
         ATTNULLABLE_VALID;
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
#define OFFLOAD_MAGIC_DATA PG_MODULE_MAGIC_DATA(.name = "pg_offload")
#else
inline const PartitionPruneInfo* pruning_of(const PlannedStmt* /*statement*/, const Plan* append) {
  return IsA(append, Append) ? reinterpret_cast<const Append*>(append)->part_prune_info
                             : reinterpret_cast<const MergeAppend*>(append)->part_prune_info;
}

inline bool is_valid_not_null(Relation relation, AttrNumber attribute) {
  return TupleDescAttr(RelationGetDescr(relation), attribute - 1)->attnotnull;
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
#define OFFLOAD_MAGIC_DATA PG_MODULE_MAGIC_DATA
#endif

#if PG_VERSION_NUM >= 190000

inline bool ignores_nulls(const WindowFunc* call) {
  return call->ignore_nulls == PARSER_IGNORE_NULLS || call->ignore_nulls == IGNORE_NULLS;
}

inline bool has_result_relations(const PlannedStmt* statement) {
  return !bms_is_empty(statement->resultRelationRelids);
}
inline bool is_result_relation(const PlannedStmt* statement, Index entry) {
  return bms_is_member(static_cast<int>(entry), statement->resultRelationRelids);
}

// Pruning may pin a page of the visibility map in `map`. It is not asked to set the page's bit,
// since the statement may be about to change the page.
inline void prune_page(Relation relation, Buffer buffer, Buffer* map) {
  heap_page_prune_opt(relation, buffer, map, false);
}

inline PlannedStmt* plan_query(Query* query, const char* text, int options) {
  return pg_plan_query(query, text, options, nullptr, nullptr);
}

inline void init_scan_slot(ScanState* scan, TupleDesc row, const TupleTableSlotOps* kind) {
  ExecInitScanTupleSlot(scan->ps.state, scan, row, kind, 0);
}

inline XLogRecPtr decode_lsn(PageXLogRecPtr stored) { return PageXLogRecPtrGet(&stored); }

inline locale_t libc_locale(pg_locale_t locale) { return locale->lt; }

inline char provider_of(Oid collation) {
  const bool is_default = collation == DEFAULT_COLLATION_OID;
  const SysCacheIdentifier cache = is_default ? DATABASEOID : COLLOID;
  HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(is_default ? MyDatabaseId : collation));
  if (row == nullptr) elog(ERROR, "cache lookup failed for collation %u", collation);
  const char provider = DatumGetChar(SysCacheGetAttrNotNull(
      cache, row, is_default ? Anum_pg_database_datlocprovider : Anum_pg_collation_collprovider));
  ReleaseSysCache(row);
  return provider;
}

inline void set_finished_time(PlanState* node, uint64_t nanoseconds) {
  node->instrument = InstrAllocNode(0, false);
  INSTR_TIME_ADD_NANOSEC(node->instrument->instr.total, nanoseconds);
  node->instrument->startup = node->instrument->instr.total;
}

#else

inline bool ignores_nulls(const WindowFunc* /*call*/) { return false; }

inline bool has_result_relations(const PlannedStmt* statement) {
  return statement->resultRelations != NIL;
}
inline bool is_result_relation(const PlannedStmt* statement, Index entry) {
  return list_member_int(statement->resultRelations, static_cast<int>(entry));
}

inline void prune_page(Relation relation, Buffer buffer, Buffer* /*map*/) {
  heap_page_prune_opt(relation, buffer);
}

inline PlannedStmt* plan_query(Query* query, const char* text, int options) {
  return pg_plan_query(query, text, options, nullptr);
}

inline void init_scan_slot(ScanState* scan, TupleDesc row, const TupleTableSlotOps* kind) {
  ExecInitScanTupleSlot(scan->ps.state, scan, row, kind);
}

inline XLogRecPtr decode_lsn(PageXLogRecPtr stored) { return PageXLogRecPtrGet(stored); }

inline locale_t libc_locale(pg_locale_t locale) { return locale->info.lt; }

inline char provider_of(Oid collation) {
  const pg_locale_struct* locale = pg_newlocale_from_collation(collation);
  return locale == nullptr ? COLLPROVIDER_LIBC : locale->provider;
}

inline void set_finished_time(PlanState* node, uint64_t nanoseconds) {
  node->instrument = InstrAlloc(1, 0, false);
  node->instrument->startup = node->instrument->total = 1e-9 * static_cast<double>(nanoseconds);
}

#endif

struct SetOpColumns {
  const AttrNumber* positions;
  std::vector<Oid> equalities;
  const Oid* collations;
  // The column that says which side a row is from, or 0 if the node has two inputs.
  AttrNumber flag;
};

inline SetOpColumns columns_of(const SetOp* plan) {
#if PG_VERSION_NUM >= 180000
  SetOpColumns columns{plan->cmpColIdx,
                       {plan->cmpOperators, plan->cmpOperators + plan->numCols},
                       plan->cmpCollations,
                       0};
  for (Oid& comparison : columns.equalities) {
    if (plan->strategy == SETOP_SORTED)
      comparison = call(get_equality_op_for_ordering_op, comparison, nullptr);
  }
  return columns;
#else
  return {plan->dupColIdx,
          {plan->dupOperators, plan->dupOperators + plan->numCols},
          plan->dupCollations,
          plan->flagColIdx};
#endif
}

// Does what strxfrm does, for an ICU collation.
inline size_t icu_sort_key([[maybe_unused]] char* key, [[maybe_unused]] size_t room,
                           [[maybe_unused]] const char* bytes, [[maybe_unused]] size_t size,
                           [[maybe_unused]] pg_locale_t locale) {
#if PG_VERSION_NUM >= 160000
  return pg_strnxfrm(key, room, bytes, size, locale);
#elif defined(USE_ICU)
  UChar* characters = nullptr;
  const int32_t count = icu_to_uchar(&characters, bytes, size);
  return ucol_getSortKey(locale->info.icu.ucol, characters, count, reinterpret_cast<uint8_t*>(key),
                         room);
#else
  return 0;
#endif
}

inline bool is_declared_not_null(Oid table, AttrNumber attribute) {
  Relation relation = table_open(table, AccessShareLock);
  const bool is_declared = attribute > 0 && is_valid_not_null(relation, attribute);
  table_close(relation, NoLock);
  return is_declared;
}

// Returns the kind that the join has with its preserved side first, and whether that is the inner.
inline std::pair<JoinType, bool> as_left_join(JoinType type) {
#if PG_VERSION_NUM >= 160000
  if (type == JOIN_RIGHT_ANTI) return {JOIN_ANTI, true};
#endif
#if PG_VERSION_NUM >= 180000
  if (type == JOIN_RIGHT_SEMI) return {JOIN_SEMI, true};
#endif
  return {type == JOIN_RIGHT ? JOIN_LEFT : type, type == JOIN_RIGHT};
}

}  // namespace offload::pg
