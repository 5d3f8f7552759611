// The one border between PostgreSQL's longjmp and C++ exceptions.
//
// Whatever PostgreSQL calls starts with pg::enter. Whatever can raise a PostgreSQL error, which
// includes anything that allocates, is called through pg::call.
#pragma once

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include "common/error.h"
#include "pg/compat/base.h"

namespace offload::pg {

// A PostgreSQL error on its way through C++ frames. Only an abort undoes what the failed code has
// done, down to the user id. So swallow an error only after rolling back a subtransaction, or
// through attempt().
class Failure : public std::exception {
 public:
  // Takes the error that PostgreSQL has just raised.
  static Failure take_current();
  [[nodiscard]] const ErrorData* data() const { return data_.get(); }
  [[nodiscard]] const char* what() const noexcept override { return data_->message; }

 private:
  explicit Failure(std::shared_ptr<ErrorData> data) : data_(std::move(data)) {}

  // The error's data has a memory context of its own, because unwinding the stack can free any
  // other.
  std::shared_ptr<ErrorData> data_;
};

namespace detail {
void trap_errors(void (*body)(void*), void* closure);
void raise_exceptions(void (*body)(void*), void* closure);
bool attempt(void (*body)(void*), void* closure);

template <typename Body>
auto run_through(void (*border)(void (*)(void*), void*), Body& body) {
  using Result = decltype(body());
  if constexpr (std::is_void_v<Result>) {
    border([](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
  } else {
    static_assert(std::is_trivially_destructible_v<Result>);
    Result result{};
    auto store = [&] { result = body(); };
    run_through(border, store);
    return result;
  }
}
}  // namespace detail

// Calls PostgreSQL, and throws its error as a Failure. A lambda given here must create no object
// that has a destructor.
template <typename Function, typename... Arguments>
auto call(Function&& function, Arguments&&... arguments) {
  auto body = [&] { return function(std::forward<Arguments>(arguments)...); };
  return detail::run_through(detail::trap_errors, body);
}

// Returns false if `body` raised an error about its values, and raises any other as PostgreSQL
// does. `body` must be quick, and call only the functions of pg/lower/reviewed_functions.h.
template <typename Body>
bool attempt(Body body) {
  return detail::attempt([](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
}

// Calls a built-in SQL function that takes one or two arguments, and does not return null.
template <typename... Datums>
Datum call_sql(Oid function, Oid collation, Datums... arguments) {
  return call([&] {
    if constexpr (sizeof...(Datums) == 1)
      return OidFunctionCall1Coll(function, collation, arguments...);
    if constexpr (sizeof...(Datums) == 2)
      return OidFunctionCall2Coll(function, collation, arguments...);
  });
}

// Runs C++, and raises its exception as a PostgreSQL error once the stack has unwound.
template <typename Body>
auto enter(Body body) {
  return detail::run_through(detail::raise_exceptions, body);
}

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call(ProcessInterrupts);
}

// Sends a report below ERROR to the client or the log.
void report(int level, const Report& report);

}  // namespace offload::pg
