// The one word by which a join looks up a row. It is equal where the keys are, on a device and on
// the host.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

// The first four forms have a word of their own. The others are hashed, so a match must be checked.
enum class KeyForm : uint8_t { Integer, Boolean, Float, Decimal, Numeric, Text, Padded, Uuid };

// Returns nothing unless values of these two forms can be joined by that equality.
std::optional<KeyForm> key_form_for(Oid equality, Type left, Type right);

struct KeyPart {
  Expr* value;
  NodeId node;
  KeyForm form;
  bool is_null_safe;
  Oid type;   // the type as the device knows it
  int scale;  // a decimal's scale
};

// Returns whether rows with equal words have equal keys.
bool is_exact_key(std::span<const KeyPart> parts);

// The word is null if the key matches nothing, and never a marker.
NodeId key_word(Graph& graph, std::span<const KeyPart> parts);
// Returns kNullCell for a key that matches nothing, and kUnsureCell for an exact one that has no
// word.
int64_t key_word(std::span<const KeyPart> parts, std::span<const NullableDatum> values);

// Which share of a relation's keys is being worked on.
struct Pass {
  uint32_t count = 1;
  uint32_t number = 0;

  [[nodiscard]] bool has(int64_t key_word) const;
};

}  // namespace offload
