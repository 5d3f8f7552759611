#pragma once

#include "pg/lower/plan/lowered_plan.h"
#include "pg/nodes/explain.h"

namespace offload {

// Prints operators' expressions in the names that the query has for its columns.
class ExpressionPrinter {
 public:
  ExpressionPrinter(const OperatorPool& pool, int shadow_parameters, List* ancestors,
                    ExplainState* output)
      : pool_(pool),
        shadow_parameters_(shadow_parameters),
        ancestors_(ancestors),
        output_(output) {}

  bool names_tables = true;

  char* print(Expr* expression);
  // The show_ functions show nothing for no expressions.
  void show_all(const char* label, const std::vector<Expr*>& conditions);
  void show_list(const char* label, const std::vector<Expr*>& expressions);
  void show_order(const char* label, const std::vector<SortKey>& keys);

  // Returns the states of the subqueries that PostgreSQL runs for these expressions, with arguments
  // that EXPLAIN can print.
  List* subqueries_in(const std::vector<Expr*>& expressions, const EState* query);

 private:
  Expr* in_query_terms(Expr* expression);
  Expr* column_in_query_terms(Var* column);

  const OperatorPool& pool_;
  int shadow_parameters_;
  List* ancestors_;
  ExplainState* output_;
  ::Plan* uploads_ = nullptr;  // a plan that returns the uploads' columns in the expression
};

}  // namespace offload
