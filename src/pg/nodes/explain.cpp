#include "pg/nodes/explain.h"

#include <sstream>

#include "codegen/kernel.h"

extern "C" {
#include <catalog/partition.h>
#include <nodes/makefuncs.h>
#include <parser/parsetree.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
#include <utils/rls.h>
#include <utils/ruleutils.h>
}

namespace offload {
namespace {

struct CounterLabel {
  Counter counter;
  const char* label;
  bool shown_when_zero;  // this applies to the text format; other formats show every property
};

constexpr CounterLabel kCounts[] = {
    {Counter::RemovedByDevice, "Rows Removed by Device Filter", true},
    {Counter::RemovedByHost, "Rows Removed by Host Filter", false},
    {Counter::Aggregated, "Rows Aggregated on Device", false},
    {Counter::Rechecked, "Rows Rechecked", true},
    {Counter::WithoutDevice, "Rows Evaluated Without Device", false},
    {Counter::Batches, "Batches", true},
    {Counter::PagesResident, "Pages Resident", true},
    {Counter::PagesStreamed, "Pages Streamed", true},
    {Counter::PagesSkipped, "Pages Skipped", true},
    {Counter::PagesChecked, "Pages Revalidated", false},
    {Counter::PagesNotAllVisible, "Pages Not All-Visible", false},
    {Counter::PagesUnsettled, "Pages Unsettled", false},
    {Counter::WalBytes, "WAL Bytes Read", false},
};

constexpr CounterLabel kTimes[] = {
    {Counter::ExtractNs, "Extract Time", true},
    {Counter::BuildNs, "Build Time", true},
    {Counter::TransferNs, "Transfer Time", true},
    {Counter::KernelNs, "Kernel Time", true},
};

void show_devices(const char* label, const ScanPlan& plan, std::string PlannedDevice::*field,
                  ExplainState* output) {
  std::string text;
  for (const PlannedDevice& device : plan.devices)
    text += (text.empty() ? "" : ", ") + device.*field;
  show_text(label, text, output);
}

const char* deparse(const Expr* expression, Plan* plan, List* ancestors, ExplainState* output) {
  return pg::call([&] {
    List* context = set_deparse_context_plan(output->deparse_cxt, plan, ancestors);
    return deparse_expression(pg::as<Node>(expression), context, output->verbose, false);
  });
}

void show_filter(const Scan& scan, bool on_host, Plan* plan, List* ancestors,
                 ExplainState* output) {
  List* conditions = NIL;
  for (const PlannedCondition& condition : scan.plan().conditions) {
    if ((condition.placement == Placement::Host) == on_host)
      conditions = pg::call(lappend, conditions, condition.expression);
  }
  if (conditions == NIL) return;
  show_text(on_host ? "Host Filter" : "Device Filter",
            deparse(pg::call(make_ands_explicit, conditions), plan, ancestors, output), output);
}

void show_counters(const ScanCounters& counters, ExplainState* output) {
  for (const auto& [counter, label, shown_when_zero] : kCounts) {
    if (counters[counter] == 0 && !shown_when_zero && output->format == EXPLAIN_FORMAT_TEXT)
      continue;
    pg::call(ExplainPropertyUInteger, label, nullptr, counters[counter], output);
  }
  if (!output->timing) return;
  for (const CounterLabel& time : kTimes) {
    pg::call(ExplainPropertyFloat, time.label, "ms",
             static_cast<double>(counters[time.counter]) / 1e6, 3, output);
  }
}

bool has_all_rows_visible(Oid table) {
  List* tables =
      lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
  for (int level = 0; level < list_length(tables); ++level) {
    const Oid member = list_nth_oid(tables, level);
    if (pg_class_aclcheck(member, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
        check_enable_rls(member, InvalidOid, true) != RLS_ENABLED)
      return true;
  }
  return false;
}

void explain_devices(const ScanPlan& plan, ExplainState* output) {
  show_devices("Device", plan, &PlannedDevice::id, output);
  if (output->verbose) show_devices("Device Name", plan, &PlannedDevice::name, output);
}

}  // namespace

void show_text(const char* label, const std::string& text, ExplainState* output) {
  pg::call(ExplainPropertyText, label, text.c_str(), output);
}

void show_source(const std::string& source, ExplainState* output) {
  if (output->format != EXPLAIN_FORMAT_TEXT) return show_text("Kernel Source", source, output);
  const std::string indent(2 * output->indent, ' ');
  std::string text = indent + "Kernel Source:\n";
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) text += format_text("{}  {}\n", indent, line);
  }
  pg::call(appendStringInfoString, output->str, text.c_str());
}

void show_tiers(const TierTimes& tiers, ExplainState* output) {
  std::vector<std::string> names;
  if (tiers.interpreted_ns != 0) names.emplace_back("interpreted");
  if (tiers.fused_ns != 0) names.emplace_back("fused");
  if (!names.empty()) show_text("Kernel Tier", joined(names, ", then "), output);
}

bool may_read_every_row(Oid table) { return pg::call(has_all_rows_visible, table); }

void show_scan_counters(const ScanCounters& counters, bool shows_all, ExplainState* output) {
  show_tiers({counters[Counter::InterpretedNs], counters[Counter::FusedNs]}, output);
  if (shows_all) return show_counters(counters, output);
  pg::call(ExplainPropertyUInteger, "Rows Removed by Filter", nullptr,
           counters[Counter::RemovedByDevice] + counters[Counter::RemovedByHost], output);
}

void explain_scan(Scan& scan, Plan* plan, List* ancestors, ExplainState* output) {
  if (!scan.is_left_to_host()) explain_devices(scan.plan(), output);
  const DeviceAttempt* attempt = scan.attempt();
  if (output->costs && attempt != nullptr) show_text("Device Costs", attempt->estimates, output);
  if (output->costs) {
    show_text("Device Choice",
              attempt != nullptr ? attempt->choice
                                 : format_text("pg_offload.device is {}", settings::device()),
              output);
  }
  show_filter(scan, false, plan, ancestors, output);
  show_filter(scan, true, plan, ancestors, output);
  if (output->analyze) {
    const Oid table = rt_fetch(pg::as<::Scan>(plan)->scanrelid, output->rtable)->relid;
    show_scan_counters(scan.counters(), may_read_every_row(table), output);
  }
  if (output->verbose) {
    show_source(generate_kernel(scan.lowered().pipeline, shape_for(scan.plan().devices.front())),
                output);
  }
}

}  // namespace offload
