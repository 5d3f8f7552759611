#pragma once

#include <cstdint>

namespace offload {

// What a join does with a row of its probe side.
enum class JoinKind : uint8_t {
  Inner,
  Left,
  Semi,
  Anti,
  Mark,    // passes the row on once, with its first match or with none
  Single,  // a left join in which a second match is an error, as in a scalar subquery
};

constexpr bool may_fan_out(JoinKind kind) {
  return kind == JoinKind::Inner || kind == JoinKind::Left;
}

constexpr bool keeps_unmatched(JoinKind kind) {
  return kind != JoinKind::Inner && kind != JoinKind::Semi;
}

}  // namespace offload
