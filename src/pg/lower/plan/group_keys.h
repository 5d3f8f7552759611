// A value as key words, which are equal exactly where the values are. If equal values can be
// written differently, as 1.0 and 1.00 are, a maximum keeps one of the group's spellings.
#pragma once

#include "pg/lower/plan/group_words.h"

namespace offload {

struct KeyCodec {
  std::vector<GroupWord> words;
  // `value` and `read` are for a key that is not null.
  std::function<NodeId(Graph&)> value;
  std::function<Datum(const GroupRow&)> read;
  // Returns bytes that are equal exactly where the values are. If there are as many as the words
  // have, they are the words. `before` is the key before this one.
  std::function<std::string(Datum value, Datum before)> spell;
  // A text key's cell. If the text has more bytes than the words have, the cell says where they
  // are.
  std::optional<GroupWord> cell;
};

struct KeyInput {
  NodeId value;
  Oid type;
  bool ignores_padding = false;
  size_t text_bytes = 0;        // the size that nearly all the key's texts fit in
  bool may_have_zeros = false;  // the text may hold zero bytes, as the bytes of another type do
  // The kind of a jsonb value, if the key is that value's text.
  std::optional<NodeId> json_kind;
};

// Throws Declined.
KeyCodec add_key(GroupWords& sink, const KeyInput& key);

// A value of one word that sorts as the value does, and the way back.
struct OrderedWord {
  NodeId word;
  std::function<NodeId(Graph&, NodeId)> value;
  std::function<Datum(int64_t)> read;
};

std::optional<OrderedWord> ordered_word(Graph& graph, NodeId value, Oid type);

}  // namespace offload
