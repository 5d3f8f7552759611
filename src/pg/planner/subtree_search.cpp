#include "pg/planner/subtree_search.h"

#include <algorithm>

#include "pg/client/devices.h"
#include "pg/compat/settings.h"
#include "pg/planner/float_sums.h"
#include "pg/planner/plan_readers.h"
#include "pg/planner/scan_observer.h"

extern "C" {
#include <parser/parsetree.h>
}

namespace offload {
namespace {

class SubtreeSearch {
 public:
  SubtreeSearch(PlannedStmt* statement, Planning& planning, ParamListInfo parameters,
                bool allows_float_sums)
      : statement_(statement),
        planning_(planning),
        parameters_(parameters),
        allows_float_sums_(allows_float_sums) {
    const PlannerGlobal* global = planning.top_query()->glob;
    common_.has_security_barrier = std::ranges::any_of(
        pg::elements<RangeTblEntry>(statement->rtable), &RangeTblEntry::security_barrier);
    common_.has_distinct_on =
        planning.any_query([](PlannerInfo* root) { return root->parse->hasDistinctOn; });
    common_.has_volatile_functions = planning.any_query([](PlannerInfo* root) {
      return pg::call(contain_volatile_functions, pg::as<Node>(root->parse));
    });
    common_.shadow_parameters = list_length(statement->paramExecTypes);
    has_sorted_subquery_ = planning.any_query([&](PlannerInfo* root) {
      return root->parent_root != nullptr && root->parse->sortClause != NIL &&
             !list_member_ptr(global->subroots, root);
    });
    pg::for_each_plan(statement, [&](::Plan* plan) {
      for (SubPlan* subplan : pg::elements<SubPlan>(plan->initPlan)) {
        for (int index = 0; index < list_length(subplan->setParam); ++index)
          init_plans_[list_nth_int(subplan->setParam, index)] = subplan;
      }
    });
  }

  // A subquery has a lower number than any that uses it.
  SearchResult search() {
    PlannerInfo* top = planning_.top_query();
    visit(&statement_->planTree, reader_of_query(top, statement_->planTree, has_sorted_subquery_),
          false);
    for (int index = list_length(statement_->subplans); index-- > 0;) {
      auto** place =
          reinterpret_cast<::Plan**>(&lfirst(list_nth_cell(statement_->subplans, index)));
      if (*place == nullptr) continue;
      if (result_.offloaded.contains(*place) && !read_ctes_.contains(index + 1))
        result_.idle_subplans.push_back(*place);
      is_in_worker_ = statement_->parallelModeNeeded && (*place)->parallel_safe;
      const auto* root = pg::as<PlannerInfo>(list_nth(top->glob->subroots, index));
      visit(place, reader_of_query(root, *place, has_sorted_subquery_),
            read_ctes_.contains(index + 1));
    }
    return std::move(result_);
  }

 private:
  // `runs_anyway` is for a CTE that PostgreSQL reads, whoever else does.
  void visit(::Plan** place, const PlanReader& reader, bool runs_anyway) {
    ::Plan* plan = *place;
    pg::call(check_stack_depth);
    const bool is_left = runs_anyway || !result_.offloaded.contains(plan);
    // Each worker would run the whole of a subtree, so only a forced device has one under a Gather.
    const bool is_forced = settings::device_is_forced();
    if (is_left && (is_forced || gathers_ == 0) && may_be_root(plan, reader) &&
        !returns_states(plan) && try_subtree(place, reader))
      runs_anyway = false;
    if (is_left && !is_forced && IsA(plan, SeqScan) && plan->qual != NIL &&
        (gathers_ == 0 ? !is_in_worker_ : plan->parallel_aware) &&
        !result_.offloaded.contains(plan))
      try_scan(place, reader);
    if (IsA(plan, CteScan) && (runs_anyway || !result_.offloaded.contains(plan)))
      read_ctes_.insert(pg::as<CteScan>(plan)->ctePlanId);

    int* workers = IsA(plan, Gather)        ? &pg::as<Gather>(plan)->num_workers
                   : IsA(plan, GatherMerge) ? &pg::as<GatherMerge>(plan)->num_workers
                                            : nullptr;
    gathers_ += workers != nullptr ? 1 : 0;
    const size_t earlier = result_.subtrees.size();
    for (::Plan** child : places_of_children(plan))
      visit(child, reader_of_child(plan, *child, reader, has_sorted_subquery_), runs_anyway);
    gathers_ -= workers != nullptr ? 1 : 0;
    if (workers != nullptr && result_.subtrees.size() > earlier)
      result_.unwanted_workers.push_back(workers);
  }

  bool try_subtree(::Plan** place, const PlanReader& reader) {
    return attempt(*place, reader, [&] {
      if (reads_marked_rows(statement_, *place))
        throw Declined{"the statement locks or changes its rows"};
      FoundSubtree found = lower(place, reader.needs, true);
      if (!settings::device_is_forced()) {
        add_demand(*place, reader, demand_of(*found.lowered, (*place)->plan_rows), 1);
      } else if (fully_capable(selected_devices()).empty()) {
        throw Declined{"the device lacks double precision or 64-bit atomics"};
      }
      result_.offloaded.insert(*place);
      result_.offloaded.insert(found.lowered->findings.imported.begin(),
                               found.lowered->findings.imported.end());
      result_.subtrees.push_back(std::move(found));
    });
  }

  void try_scan(::Plan** place, const PlanReader& reader) {
    attempt(*place, reader, [&] {
      const RangeTblEntry* entry = rt_fetch(pg::as<::Scan>(*place)->scanrelid, statement_->rtable);
      FoundScan found = find_streaming_scan(place, entry->relid, planning_.facts_of(entry), reader);
      add_demand(*place, reader, found.demand, reader.share);
      result_.scans.push_back(std::move(found));
    });
  }

  bool attempt(const ::Plan* plan, const PlanReader& reader, const std::function<void()>& step) {
    try {
      // An observer is told first what else is in the way.
      if (!ScanObserver::is_observing()) check_cost(plan, reader);
      step();
      return true;
    } catch (const Declined& declined) {
      result_.declined.emplace(plan, declined);
      if (result_.alternative.obstacle.empty()) result_.alternative.obstacle = declined.reason;
      return false;
    }
  }

  // The planner charges a CTE to the top of its query, and not to those who read it.
  Cost stock_cost(const ::Plan* plan, const PlanReader& reader) const {
    Cost cost = cost_for_reader(plan, reader);
    for (const int cte : ctes_read_by(plan))
      cost += pg::as<::Plan>(list_nth(statement_->subplans, cte - 1))->total_cost;
    return std::min(cost, statement_->planTree->total_cost);
  }

  void check_cost(const ::Plan* plan, const PlanReader& reader) const {
    if (!settings::is_worth_a_look(stock_cost(plan, reader)))
      throw left_to_stock("it costs less than pg_offload.above_cost");
  }

  // Throws Declined if the host's part of the demand alone would take as long as stock.
  void add_demand(const ::Plan* plan, const PlanReader& reader, const Demand& demand,
                  double share) {
    check_cost(plan, reader);
    const double stock_ns = nanoseconds_of(stock_cost(plan, reader));
    if (demand.has_programs && demand.host_ns > stock_ns)
      throw left_to_stock("moving its rows would take as long as PostgreSQL's own plan");
    Alternative& alternative = result_.alternative;
    alternative.demand.add(demand, share);
    alternative.replaced_ns += stock_ns;
    for (int parameter = -1; (parameter = bms_next_member(plan->extParam, parameter)) >= 0;)
      alternative.is_repeated =
          alternative.is_repeated || (gathers_ == 0 && !init_plans_.contains(parameter));
  }

  FoundSubtree lower(::Plan** place, const ReaderNeeds& needs, bool notes_reasons) {
    FoundSubtree found{place, common_};
    PlanSpec& spec = found.spec;
    spec.needs = needs;
    const auto table = [&](Index entry) {
      if (spec.tables.contains(entry)) return spec.tables.at(entry);
      TableFacts facts = planning_.facts_of(rt_fetch(entry, statement_->rtable));
      return spec.tables[entry] = std::move(facts);
    };
    const StatementFacts facts{table,
                               spec.has_security_barrier,
                               spec.has_distinct_on,
                               spec.has_volatile_functions,
                               [&](int parameter) { return scalar_subquery(parameter); },
                               spec.shadow_parameters};
    std::map<int, Declined> uploads;
    found.lowered = lower_plan(
        {{statement_, facts, uploads}, *place, needs, parameters_, [&](const Aggref* aggregate) {
           check_float(aggregate);
         }});
    for (const auto& [node, reason] : uploads) spec.uploads.push_back(node);
    for (const ScalarSubquery& scalar : found.lowered->findings.scalars)
      spec.scalar_subqueries.push_back(scalar.subplan);
    for (const LoweredStep& step : found.lowered->steps) {
      const auto* upload = step.leaf_as<UploadOperator>();
      if (notes_reasons && upload != nullptr)
        result_.declined.emplace(upload->plan, uploads.at(stock_id_of(upload->plan)));
    }
    return found;
  }

  void check_float(const Aggref* aggregate) const {
    check_float_sum(aggregate);
    if (allows_float_sums_) return;
    throw Declined{
        "the statement has an aggregate of floats that must stay PostgreSQL's, since it has ORDER "
        "BY or is for a foreign server"};
  }

  // An aggregate that a device would run by itself becomes part of the programs that need it.
  SubPlan* scalar_subquery(int parameter) {
    const auto found = init_plans_.find(parameter);
    if (found == init_plans_.end() || common_.has_volatile_functions) return nullptr;
    SubPlan* subplan = found->second;
    if (const auto known = is_scalar_.find(subplan); known != is_scalar_.end())
      return known->second ? subplan : nullptr;

    ::Plan* plan = exec_subplan_get_plan(statement_, subplan);
    bool& is_scalar = is_scalar_[subplan] = false;
    if ((subplan->subLinkType != EXPR_SUBLINK && subplan->subLinkType != ROWCOMPARE_SUBLINK) ||
        !IsA(plan, Agg))
      return nullptr;
    try {
      const FoundSubtree alone = lower(&plan, {}, false);
      // The subquery's cost leaves out that of a CTE which it reads.
      is_scalar = alone.spec.uploads.empty() && alone.lowered->host_filter == nullptr &&
                  !alone.lowered->findings.leaves_subqueries &&
                  (settings::is_worth_a_look(plan->total_cost) ||
                   !alone.lowered->findings.subplans.empty());
    } catch (const Declined&) {
      // The aggregate stays a subquery of PostgreSQL's.
    }
    return is_scalar ? subplan : nullptr;
  }

  PlannedStmt* statement_;
  Planning& planning_;
  ParamListInfo parameters_;
  bool allows_float_sums_;
  PlanSpec common_;
  bool has_sorted_subquery_;
  int gathers_ = 0;                     // the Gather nodes above the node that is being visited
  bool is_in_worker_ = false;           // that node is in a subquery that workers may run
  std::map<int, SubPlan*> init_plans_;  // the InitPlans, by the parameters that they set
  std::map<const SubPlan*, bool> is_scalar_;
  std::set<int> read_ctes_;
  SearchResult result_;
};

}  // namespace

SearchResult find_subtrees(PlannedStmt* statement, Planning& planning, ParamListInfo parameters,
                           bool allows_float_sums) {
  return SubtreeSearch(statement, planning, parameters, allows_float_sums).search();
}

}  // namespace offload
