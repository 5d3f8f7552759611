#include "pg/lower/reviewed_functions.h"

#include <iterator>
#include <span>
#include <sstream>
#include <unordered_map>
#include <vector>

#include "pg/compat/border.h"
#include "pg/lower/sort_keys.h"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/pg_language.h>
#include <catalog/pg_proc.h>
#include <utils/builtins.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// Functions are known by their names in C, as in pg_proc.prosrc. A row stands for each of its stems
// followed by each of its endings.
struct Names {
  const char* stems;
  const char* endings = nullptr;
};

constexpr const char* kComparisons = "eq ne lt le gt ge";
constexpr const char* kNumberPairs =
    "int2 int4 int8 int24 int28 int42 int48 int82 int84 float4 float8 float48 float84";

constexpr Names kPureLinear[] = {
    // Numbers
    {kNumberPairs, kComparisons},
    {kNumberPairs, "pl mi mul div"},
    {"int2 int4 int8 float4 float8", "abs um up larger smaller in _numeric"},
    {"int2 int4 int8", "out mod and or xor not shl shr"},
    {"int4 int8", "gcd lcm inc"},
    {"int28 int48 int82 int84 i2toi4 i4toi2 i2tod i2tof i4tod i4tof i8tod i8tof dtof ftod"},
    {"dtoi ftoi", "2 4 8"},
    {"dsin dcos dtan dcot dasin dacos datan datan2 dsind dcosd dtand dcotd dasind dacosd datand "
     "datan2d dsinh dcosh dtanh dasinh dacosh datanh derf derfc dgamma dlgamma dsqrt dcbrt dexp "
     "dlog1 dlog10 dpow dceil dfloor dround dtrunc dsign dpi degrees radians width_bucket_float8"},
    {"to_hex to_oct to_bin", "32 64"},
    {"numeric_", kComparisons},
    {"numeric_",
     "add sub abs uminus uplus sign inc ceil floor round trunc larger smaller cmp scale min_scale "
     "trim_scale int2 int4 int8 in"},
    {"numeric pg_size_pretty"},
    {"bool", kComparisons},
    {"boolin boolout booltext bool_int4 int4_bool pg_num_nulls pg_num_nonnulls"},
    // Text and bytes
    {"name bpchar bytea text_ text_pattern_ bpchar_pattern_", kComparisons},
    {"text", "eq ne eqname nename ltname lename gtname gename"},
    {"name", "eqtext netext lttext letext gttext getext in out _text _bpchar"},
    {"text", "in out len octetlen cat overlay overlay_no_len"},
    {"text_", "larger smaller left right reverse starts_with substr substr_no_len name"},
    {"bpchar", "in out len octetlen cmp _larger _smaller _name"},
    {"varchar varcharin varcharout lower upper initcap casefold ascii chr btrim1 ltrim1 rtrim1 "
     "bttextcmp binary_decode"},
    {"bytea",
     "in cat cmp octetlen overlay overlay_no_len GetBit GetByte SetBit SetByte _substr "
     "_substr_no_len _bit_count _reverse _int2 _int4 _int8"},
    {"md5_text inet_in inet_out cidr_in cidr_out inet_to_cidr inet_set_masklen cidr_set_masklen"},
    {"network_", kComparisons},
    {"network_", "sub subeq sup supeq overlap host show masklen family network broadcast"},
    {"md5 sha224 sha256 sha384 sha512 crc32 crc32c int2 int4 int8", "_bytea"},
    {"uuid_", kComparisons},
    {"uuid_", "in out cmp hash hash_extended extract_version extract_timestamp"},
    {"hash hash_", "numeric array numeric_extended array_extended"},
    {"hash", "int2 int4 int8 float4 float8 text bpchar name"},
    {"hashint2 hashint4 hashint8 hashfloat4 hashfloat8 hashtext hashbpchar hashname", "extended"},
    // Dates and times, without a named zone
    {"date_ time_ timetz_ timestamp_ interval_", kComparisons},
    {"date_ time_ timetz_ timestamp_ interval_", "cmp larger smaller"},
    {"date_eq date_ne date_lt date_le date_gt date_ge", "_timestamp"},
    {"timestamp_eq timestamp_ne timestamp_lt timestamp_le timestamp_gt timestamp_ge", "_date"},
    {"date_ time_ timetz_ timestamp_", "pl_interval mi_interval"},
    {"time_ timetz_ timestamp_ interval_", "part hash"},
    {"time_ timetz_ timestamp_", "scale"},
    {"extract_", "date time timetz timestamp interval"},
    {"make_", "date time timestamp interval"},
    {"overlaps_", "time timetz timestamp"},
    {"date_", "finite mi mii pli timestamp"},
    {"timestamp_", "finite mi age bin trunc date time izone"},
    {"timestamptz_", "bin scale izone"},
    {"interval_", "finite pl mi um mul div trunc time justify_days justify_hours justify_interval"},
    {"mul_d_interval time_interval time_mi_time timetz_time timetz_izone datetime_timestamp "
     "datetimetz_timestamptz float8_timestamptz"},
    // Arrays and JSON
    {"array_ jsonb_", kComparisons},
    {"array_",
     "append prepend cat cardinality dims ndims length lower upper position position_start "
     "positions remove reverse larger smaller"},
    {"trim_array width_bucket_array"},
    {"json_ jsonb_", "in typeof array_length array_element object_field extract_path strip_nulls"},
    {"json_", "out array_element_text object_field_text extract_path_text"},
    {"jsonb_",
     "bool int2 int4 int8 float4 float8 numeric cmp hash exists concat delete delete_idx "
     "delete_path"},
};

constexpr Names kPurePrinting[] = {{"numeric_", "out float4 float8"}};

constexpr Names kPureSearching[] = {
    {"text name bytea", "like nlike"},
    {"text name", "iclike icnlike"},
    {"textpos byteapos split_part btrim ltrim rtrim byteatrim bytealtrim byteartrim"},
    {"arraycontains arraycontained arrayoverlap"},
    {"jsonb_", "contains contained exists_any exists_all delete_array set insert"},
};

constexpr Names kPureExpanding[] = {
    {"replace_text translate text_to_array text_to_array_null array_replace binary_encode "
     "quote_literal quote_nullable like_escape like_escape_bytea similar_escape "
     "similar_to_escape_1 similar_to_escape_2 json_object json_object_two_arg jsonb_object "
     "jsonb_object_two_arg"},
};

constexpr Names kPureRepeating[] = {{"repeat lpad rpad bpchar"}};

// A number of a few bytes can have 131,072 digits, and a document can hold hundreds of them.
constexpr Names kPureSlow[] = {
    {"numeric_", "mul div div_trunc mod sqrt exp ln log"},
    {"width_bucket_numeric unicode_normalize_func unicode_is_normalized"},
    {"jsonb_", "out pretty array_element_text object_field_text extract_path_text"},
};

constexpr Names kPureUnbounded[] = {
    {"numeric_", "power fac gcd lcm"},
    {"array_fill array_fill_with_lower_bounds"},
    {"text name", "regexeq regexne icregexeq icregexne"},
    {"textregex",
     "substr replace replace_noopt replace_extended replace_extended_no_n "
     "replace_extended_no_flags"},
    {"regexp_", "count instr like match substr split_to_array"},
    {"regexp_count regexp_instr regexp_like regexp_match regexp_substr regexp_split_to_array",
     "_no_flags _no_start _no_n _no_subexpr _no_endoption"},
};

// The functions below follow a setting, the clock or the catalog, or may come to.
constexpr Names kImpureLinear[] = {
    {"float4out float8out"},
    {"date_ time_ timetz_ timestamp_ timestamptz_ interval_", "in out"},
    {"date_eq date_ne date_lt date_le date_gt date_ge timestamp_eq timestamp_ne timestamp_lt "
     "timestamp_le timestamp_gt timestamp_ge",
     "_timestamptz"},
    {"timestamptz_eq timestamptz_ne timestamptz_lt timestamptz_le timestamptz_gt timestamptz_ge",
     "_date _timestamp"},
    {"timestamptz_",
     "pl_interval mi_interval pl_interval_at_zone mi_interval_at_zone age part trunc trunc_zone "
     "date time timetz timestamp"},
    {"timestamp timestamptz timetz", "_zone _at_local"},
    {"extract_timestamptz date_timestamptz timestamp_timestamptz time_timetz make_timestamptz "
     "make_timestamptz_at_timezone to_date to_timestamp numeric_to_number array_in text_concat"},
    {"now statement_timestamp pg_postmaster_start_time pg_backend_pid current_user session_user "
     "current_database show_config_by_name show_config_by_name_missing_ok"},
};

constexpr Names kImpureExpanding[] = {
    {"int4 int8 float4 float8 numeric timestamp timestamptz interval", "_to_char"},
    {"byteaout quote_ident array_out array_to_text array_to_text_null text_concat_ws to_json "
     "to_jsonb array_to_json"},
    {"json_build_ jsonb_build_", "array object array_noargs object_noargs"},
};

constexpr Names kOfEnums[] = {
    {"enum_", kComparisons},
    {"enum_", "cmp larger smaller in out"},
};

std::vector<std::string> words_of(const char* text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

using ReviewedTable = std::unordered_map<std::string, ReviewedFunction>;

ReviewedTable make_reviewed_table() {
  ReviewedTable table;
  const auto add = [&](std::span<const Names> rows, ReviewedFunction function) {
    for (const auto& [stems, endings] : rows) {
      for (const std::string& stem : words_of(stems)) {
        for (const std::string& ending :
             endings != nullptr ? words_of(endings) : std::vector<std::string>{""})
          table.emplace(stem + ending, function);
      }
    }
  };
  add(kPureLinear, {Growth::Linear, true});
  add(kPurePrinting, {Growth::Printing, true});
  add(kPureSearching, {Growth::Searching, true});
  add(kPureExpanding, {Growth::Expanding, true});
  add(kPureRepeating, {Growth::Repeating, true});
  add(kPureSlow, {Growth::Slow, true});
  add(kPureUnbounded, {Growth::Unbounded, true});
  add(kImpureLinear, {Growth::Linear, false});
  add(kImpureExpanding, {Growth::Expanding, false});
  add(kOfEnums, {Growth::Linear, false, true});
  return table;
}

// Returns null unless the function is a built-in function that is called directly.
char* name_in_c(Oid function) {
  if (function >= FirstGenbkiObjectId) return nullptr;
  HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (tuple == nullptr) return nullptr;
  const auto* entry = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  bool is_null = false;
  char* name = nullptr;
  if (entry->prolang == INTERNALlanguageId && entry->provolatile != PROVOLATILE_VOLATILE &&
      !entry->prosecdef && heap_attisnull(tuple, Anum_pg_proc_proconfig, nullptr))
    name = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(tuple);
  return name;
}

}  // namespace

std::optional<ReviewedFunction> find_reviewed_function(Oid function) {
  static const ReviewedTable kReviewed = make_reviewed_table();
  if (is_sort_key_function(function)) return ReviewedFunction{Growth::Linear, true};
  char* name = pg::call(name_in_c, function);
  if (name == nullptr) return std::nullopt;
  const auto found = kReviewed.find(name);
  pfree(name);
  return found != kReviewed.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace offload
