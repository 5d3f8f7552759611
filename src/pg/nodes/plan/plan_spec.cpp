#include "pg/nodes/plan/plan_spec.h"

#include "common/format.h"

namespace offload {
namespace {

// Numbers and lists, in the order in which they are read back.
class NodeWriter {
 public:
  void number(double value) {
    node(pg::call(makeFloat, pg::call(pstrdup, format_text("{:e}", value).c_str())));
  }
  void integer(int64_t value) { node(pg::call(makeInteger, static_cast<int>(value))); }
  void node(void* value) { list_ = pg::call(lappend, list_, value); }
  [[nodiscard]] List* list() const { return list_; }

 private:
  List* list_ = NIL;
};

class NodeReader {
 public:
  explicit NodeReader(const List* list) : list_(list) {}
  double number() { return floatVal(node()); }
  int integer() { return intVal(node()); }
  bool flag() { return integer() != 0; }
  template <typename Element>
  std::vector<Element*> elements() {
    return pg::elements<Element>(static_cast<List*>(node()));
  }

 private:
  void* node() { return list_nth(list_, next_++); }

  const List* list_;
  int next_ = 0;
};

}  // namespace

List* PlanSpec::to_nodes() const {
  NodeWriter out;
  out.integer(std::ssize(tables));
  for (const auto& [entry, facts] : tables) {
    out.integer(entry);
    out.number(facts.rows.expected);
    out.number(facts.rows.unfiltered);
    out.node(pg::to_list(facts.policies));
    out.integer(static_cast<int64_t>(facts.lowest_policies));
    out.integer(facts.hides_rows);
    out.integer(facts.allows_workers);
  }
  for (const bool flag :
       {has_security_barrier, has_distinct_on, has_volatile_functions, needs.has_stock_order})
    out.integer(flag);
  out.node(pg::to_list(scalar_subqueries));
  out.integer(shadow_parameters);
  out.integer(std::ssize(uploads));
  for (const int node : uploads) out.integer(node);
  out.integer(std::ssize(needs.keys));
  for (const auto& [position, ordering, nulls_first] : needs.keys) {
    out.integer(position);
    out.integer(ordering);
    out.integer(nulls_first);
  }
  out.integer(std::ssize(needs.distinct_outputs));
  for (const int position : needs.distinct_outputs) out.integer(position);
  out.integer(jit_flags);
  return out.list();
}

PlanSpec PlanSpec::from_nodes(const List* nodes) {
  NodeReader in(nodes);
  PlanSpec spec;
  for (int left = in.integer(); left > 0; --left) {
    TableFacts& facts = spec.tables[in.integer()];
    facts = {{in.number(), in.number()},
             in.elements<Expr>(),
             static_cast<size_t>(in.integer()),
             in.flag(),
             in.flag()};
  }
  for (bool* flag : {&spec.has_security_barrier, &spec.has_distinct_on,
                     &spec.has_volatile_functions, &spec.needs.has_stock_order})
    *flag = in.flag();
  spec.scalar_subqueries = in.elements<SubPlan>();
  spec.shadow_parameters = in.integer();
  for (int left = in.integer(); left > 0; --left) spec.uploads.push_back(in.integer());
  for (int left = in.integer(); left > 0; --left)
    spec.needs.keys.push_back({in.integer(), static_cast<Oid>(in.integer()), in.flag()});
  for (int left = in.integer(); left > 0; --left)
    spec.needs.distinct_outputs.push_back(in.integer());
  spec.jit_flags = in.integer();
  return spec;
}

std::unique_ptr<LoweredPlan> lower_again(const PlanSpec& spec, ::Plan* subtree,
                                         PlannedStmt* statement, ParamListInfo parameters,
                                         PlanState* node) {
  const auto table = [&](Index entry) {
    if (!spec.tables.contains(entry)) throw Declined{"a table is never offloaded"};
    return spec.tables.at(entry);
  };
  const auto scalar_subquery = [&](int parameter) -> SubPlan* {
    for (SubPlan* subplan : spec.scalar_subqueries) {
      if (list_member_int(subplan->setParam, parameter)) return subplan;
    }
    return nullptr;
  };
  const StatementFacts facts{
      table,           spec.has_security_barrier, spec.has_distinct_on, spec.has_volatile_functions,
      scalar_subquery, spec.shadow_parameters};
  std::map<int, Declined> uploads;
  for (const int id : spec.uploads) uploads[id] = {"a part of it is left to PostgreSQL"};
  return lower_plan(
      {{statement, facts, uploads, node}, subtree, spec.needs, parameters, [](const Aggref*) {}});
}

}  // namespace offload
