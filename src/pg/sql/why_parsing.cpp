#include <regex>
#include <sstream>

// PostgreSQL's macros would break the headers above.
#include "pg/sql/why_parsing.h"

#include "pg/compat/nodes.h"
#include "pg/compat/versions.h"

extern "C" {
#include <parser/analyze.h>
#include <rewrite/rewriteHandler.h>
#include <tcop/tcopprot.h>
}

namespace offload {
namespace {

// Makes an error point into the query in question, not into the one that called offload.why().
void move_error_position(void* source) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(source));
  }
}

template <typename Step>
auto call_on_source(char* source, Step step) {
  return pg::call([&] {
    ErrorContextCallback context{error_context_stack, move_error_position, source};
    error_context_stack = &context;
    auto* result = step();
    error_context_stack = context.previous;
    return result;
  });
}

bool is_query(const Node* statement) {
  if (IsA(statement, CreateTableAsStmt))
    return is_query(pg::as<CreateTableAsStmt>(statement)->query);
  return IsA(statement, SelectStmt) || IsA(statement, InsertStmt) || IsA(statement, UpdateStmt) ||
         IsA(statement, DeleteStmt) || IsA(statement, MergeStmt);
}

// pg_stat_statements also puts parameters where the grammar wants a literal.
std::string with_valid_parameters(const std::string& source) {
  static const std::regex typed(
      R"(\b(date|time|timestamp|timestamptz|interval|timestamp with time zone) (\$\d{1,5}))",
      std::regex::icase);
  static const std::regex field(R"(\bextract ?\((\$\d{1,5}) from\b)", std::regex::icase);
  std::istringstream parts(source);
  std::string valid;
  bool is_literal = false;
  for (std::string part; std::getline(parts, part, '\''); is_literal = !is_literal) {
    if (!is_literal)
      part = std::regex_replace(std::regex_replace(part, typed, "$2::$1"), field,
                                "pg_catalog.extract($1,");
    valid += parts.eof() ? part : part + '\'';
  }
  return valid;
}

}  // namespace

AskedStatement::AskedStatement(const std::string& source)
    : source_(pg::call(pstrdup, with_valid_parameters(source).c_str())) {}

std::vector<Query*> AskedStatement::analyze() const {
  const std::vector<RawStmt*> statements =
      pg::elements<RawStmt>(call_on_source(source_, [&] { return pg_parse_query(source_); }));
  if (statements.size() != 1)
    throw Error({sqlstate::kInvalidParameterValue, "offload.why takes exactly one statement"});
  if (!is_query(statements[0]->stmt)) {
    throw Error({sqlstate::kFeatureNotSupported, "offload.why takes only a query", "",
                 "Give it a SELECT, INSERT, UPDATE, DELETE, MERGE or CREATE TABLE AS."});
  }
  return pg::elements<Query>(call_on_source(source_, [&] {
    Oid* types = nullptr;
    int count = 0;
    Query* query = parse_analyze_varparams(statements[0], source_, &types, &count, nullptr);
    if (query->commandType == CMD_UTILITY)
      query = castNode(Query, castNode(CreateTableAsStmt, query->utilityStmt)->query);
    return QueryRewrite(query);
  }));
}

PlannedStmt* AskedStatement::plan(Query* query) const {
  return call_on_source(source_, [&] {
    PlannedStmt* statement = pg::plan_query(query, source_, CURSOR_OPT_PARALLEL_OK);
    pg::check_table_privileges(statement);
    return statement;
  });
}

}  // namespace offload
