// The inner side of a join, as the kernels that probe it and that fill it see it.
#pragma once

#include "lowering/join_keys.h"

namespace offload {

// In a pipeline's expressions, the varno of the rows that its nth join matches. No range table is
// that long.
constexpr int joined_table(int join) { return (1 << 30) + join; }

inline JoinKind join_kind_of(JoinType type) {
  return type == JOIN_INNER  ? JoinKind::Inner
         : type == JOIN_LEFT ? JoinKind::Left
         : type == JOIN_SEMI ? JoinKind::Semi
                             : JoinKind::Anti;
}

struct JoinKey {
  OpExpr* equality;
  Expr* outer;
  Expr* inner;
};

struct JoinClauses {
  std::vector<JoinKey> keys;
  std::vector<Expr*> matching;    // what else a match must satisfy
  std::vector<Expr*> conditions;  // on what an outer or anti join returns
};

// Its rows have a key word, and a field for each thing that a probing kernel has asked for. What
// depends on this table alone is one field, and so is computed once for each of its rows.
class JoinedTable {
 public:
  JoinedTable(uint32_t number, JoinKind kind) : number_(number), kind_(kind) {}

  // Adds the join to the pipeline, whose later expressions may then use this table's columns.
  void lower_join(Lowering& lowering, const JoinClauses& clauses);
  // Empty if the expression, which has this table's columns and no others, cannot be a field.
  std::optional<NodeId> lower_field(Graph& graph, Expr* expression);
  // See RawFormat.
  NodeId lower_raw_field(Graph& graph, Expr* column);

  // Gives a pipeline over the inner side the sink that fills the table. `translate` puts an
  // expression in that pipeline's terms.
  void lower_rows(Lowering& inner, const std::function<Expr*(Expr*)>& translate) const;
  // The pipeline that fills it from rows that PostgreSQL has made.
  [[nodiscard]] LoweredScan lower_upload() const;

  [[nodiscard]] RowShape shape() const { return {plain_words_ + texts_, texts_}; }
  // Equal for two processes of one plan if their rows have the same fields in the same places.
  [[nodiscard]] uint64_t layout_hash() const;
  [[nodiscard]] JoinKind kind() const { return kind_; }

 private:
  struct Key {
    Expr* expression;
    KeyForm form;
    Type type;
  };
  struct Field {
    Expr* expression;
    bool is_raw;
    Type form;
    uint32_t word;
  };

  [[nodiscard]] const Field* find_field(const Expr* expression, bool is_raw) const;
  const Field& add_field(Expr* expression, bool is_raw, Type form);
  NodeId read(Graph& graph, const Field& field) const;

  uint32_t number_;
  JoinKind kind_;
  std::vector<Key> keys_;
  std::vector<Field> fields_;
  uint32_t plain_words_ = 1;
  uint32_t texts_ = 0;
};

// A column of the pipeline's own or of a joined table, as RawFormat has it. Throws Declined.
NodeId lower_raw(Lowering& lowering, Expr* column);

}  // namespace offload
