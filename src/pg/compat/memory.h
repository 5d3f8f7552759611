#pragma once

#include <memory>

#include "pg/compat/border.h"

extern "C" {
#include <utils/memutils.h>
}

namespace offload::pg {

// An object that is destroyed with the current memory context, so also when the query aborts.
// Its destructor must not raise an error.
template <typename Object, typename... Arguments>
Object* make_owned_by_context(Arguments&&... arguments) {
  auto* callback = static_cast<MemoryContextCallback*>(call(palloc, sizeof(MemoryContextCallback)));
  auto* object = new Object(std::forward<Arguments>(arguments)...);
  callback->arg = object;
  callback->func = [](void* owned) { delete static_cast<Object*>(owned); };
  MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
  return object;
}

// A child of the current context, for short-lived allocations.
inline MemoryContext make_scratch_context() {
  return call([] {
    return AllocSetContextCreate(CurrentMemoryContext, "pg_offload scratch",
                                 ALLOCSET_DEFAULT_SIZES);
  });
}

// An allocator for containers that a memory context frees, and whose destructors need not run.
template <typename Element>
struct ContextAllocator {
  using value_type = Element;  // NOLINT(readability-identifier-naming): the standard's name

  Element* allocate(size_t count) {
    return static_cast<Element*>(call(palloc, count * sizeof(Element)));
  }
  void deallocate(Element* memory, size_t /*count*/) { pfree(memory); }
  bool operator==(const ContextAllocator&) const = default;
};

class MemoryScope {
 public:
  explicit MemoryScope(MemoryContext context) : previous_(MemoryContextSwitchTo(context)) {}
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope() { MemoryContextSwitchTo(previous_); }

 private:
  MemoryContext previous_;
};

}  // namespace offload::pg
