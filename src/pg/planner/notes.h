// What our hooks remember about one of the planner's objects, for as long as that exists.
#pragma once

#include <unordered_map>

#include "pg/compat/memory.h"

namespace offload {

template <typename Note>
class Notes {
 public:
  static Note* find(const void* subject) {
    const auto found = all().find(subject);
    return found == all().end() ? nullptr : found->second;
  }

  // Makes one if there is none. The subject must have been allocated by palloc.
  static Note& of(void* subject) {
    if (Note* known = find(subject)) return *known;
    const pg::MemoryScope scope(GetMemoryChunkContext(subject));
    return *(all()[subject] = &pg::make_owned_by_context<Entry>(subject)->note);
  }

 private:
  struct Entry {
    explicit Entry(const void* about) : subject(about) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() { all().erase(subject); }

    const void* subject;
    Note note;
  };

  static std::unordered_map<const void*, Note*>& all() {
    static std::unordered_map<const void*, Note*> notes;
    return notes;
  }
};

}  // namespace offload
