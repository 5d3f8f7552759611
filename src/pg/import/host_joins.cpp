#include "pg/import/host_joins.h"

#include "common/format.h"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace offload {

Expr* stored_bytes(Expr* value) {
  const Oid type = pg::type_of(value);
  if (pg::call(get_typbyval, type)) return pg::make_relabelled(value, INT8OID);
  if (pg::call(get_typlen, type) == -1) return pg::make_relabelled(value, TEXTOID, C_COLLATION_OID);
  throw Declined{
      format_text("the device cannot compare values of type {}", pg::call(format_type_be, type))};
}

int HostJoiner::join(const std::vector<Expr*>& inputs, HostOperator::Task task,
                     const std::function<void(HostOperator&)>& describe, Oid peers) {
  // Reading a table again costs less than storing its rows.
  if (op_->as<ScanOperator>() == nullptr && op_->as<MaterializeOperator>() == nullptr)
    op_ = pool_.make(MaterializeOperator{}, {op_}, origin_);
  const auto comparable = [&](Expr* value) {
    if (!pool_.is_computable(pg::type_of(value))) return stored_bytes(value);
    return pg::collation_of(value) == InvalidOid ||
                   pg::call(getBaseType, pg::type_of(value)) == BPCHAROID
               ? value
               : pg::make_relabelled(value, TEXTOID, C_COLLATION_OID);
  };
  GroupOperator distinct;
  for (Expr* input : inputs) {
    Expr* key = comparable(input);
    const bool has_collation = pg::collation_of(key) != InvalidOid;
    Oid equality = identity_operator(key);
    if (equality == InvalidOid) equality = peers;
    if (equality == InvalidOid)
      throw Declined{"equal values of one of its arguments can be written differently"};
    distinct.keys.push_back({key, equality, has_collation ? C_COLLATION_OID : InvalidOid});
  }
  const Operator* domain = pool_.make(distinct, {op_}, origin_);
  HostOperator host{task};
  for (const Expr* input : inputs)
    host.keys.push_back(pg::make_variable(domain->id, host.keys.size() + 1, input));
  describe(host);
  const Operator* results = pool_.make(std::move(host), {domain}, origin_);

  std::vector<Expr*> clauses;
  for (const GroupKey& key : distinct.keys) {
    Expr* own =
        comparable(pg::make_variable(results->id, clauses.size() + 1, inputs[clauses.size()]));
    clauses.push_back(
        pg::make_null_safe_equality(key.equality, key.expression, own, key.collation));
  }
  op_ = pool_.join(JoinKind::Inner, op_, results, std::move(clauses), origin_);
  return results->id;
}

Expr* HostJoiner::compute(Expr* expression, const std::vector<Expr*>& inputs) {
  const int id = join(inputs, HostOperator::Task::Compute, [&](HostOperator& host) {
    host.expression = pg::transform_children(expression, [&](Expr* part) -> Expr* {
      for (size_t index = 0; index < inputs.size(); ++index) {
        if (pg::is_equal(part, inputs[index])) return host.keys[index];
      }
      return nullptr;
    });
  });
  return pg::make_variable(id, inputs.size() + 1, expression);
}

std::pair<Expr*, Expr*> HostJoiner::rank(const SortKey& key) {
  const auto describe = [&](HostOperator& host) {
    host.order = {key};
    host.order.front().expression = host.keys.front();
  };
  const int id = join({key.expression}, HostOperator::Task::Rank, describe,
                      pg::call(get_equality_op_for_ordering_op, key.ordering, nullptr));
  return {pg::make_variable(id, 2, INT8OID), pg::make_variable(id, 3, key.expression)};
}

std::pair<Expr*, Expr*> HostJoiner::unnest(Expr* array, const Expr* like_element) {
  const int id = join({array}, HostOperator::Task::Unnest,
                      [&](HostOperator& host) { host.expression = pg::make_null(like_element); });
  return {pg::make_variable(id, 2, like_element), pg::make_variable(id, 3, INT8OID)};
}

}  // namespace offload
