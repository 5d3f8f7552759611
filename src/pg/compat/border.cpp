#include "pg/compat/border.h"

#include <new>
#include <optional>

extern "C" {
#include <utils/memutils.h>
}

namespace offload::pg {
namespace {

// A Report in memory that needs no destructor.
struct PlainReport {
  int code;
  const char* message;
  const char* detail;
  const char* hint;
};

int sqlstate_of(const std::string& code) {
  if (code.size() != 5) return ERRCODE_INTERNAL_ERROR;
  return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
}

void emit(int level, const PlainReport& report) {
  ereport(level, errcode(report.code), errmsg("%s", report.message),
          *report.detail != '\0' ? errdetail("%s", report.detail) : 0,
          *report.hint != '\0' ? errhint("%s", report.hint) : 0);
}

// This function must not raise an error itself, since it runs in a catch block.
const char* copy_text(std::string_view text) {
  auto* copy = static_cast<char*>(MemoryContextAllocExtended(
      ErrorContext, text.size() + 1, MCXT_ALLOC_NO_OOM | MCXT_ALLOC_ZERO | MCXT_ALLOC_HUGE));
  if (copy == nullptr) return "out of memory";
  text.copy(copy, text.size());
  return copy;
}

// Returns null if there is no memory for the error.
ErrorData* move_error_to_own_context() {
  MemoryContextData* const memory = CurrentMemoryContext;
  ErrorData* volatile copy = nullptr;
  PG_TRY();
  {
    MemoryContextSwitchTo(
        AllocSetContextCreate(TopMemoryContext, "pg_offload error", ALLOCSET_SMALL_SIZES));
    copy = CopyErrorData();
  }
  PG_CATCH();
  { copy = nullptr; }
  PG_END_TRY();
  MemoryContextSwitchTo(memory);
  FlushErrorState();
  return copy;
}

bool is_about_values(int code) {
  const int category = ERRCODE_TO_CATEGORY(code);
  return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
         category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
         category == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

}  // namespace

Failure Failure::take_current() {
  ErrorData* data = move_error_to_own_context();
  if (data == nullptr) throw std::bad_alloc();
  return Failure({data, [](ErrorData* owned) { MemoryContextDelete(owned->assoc_context); }});
}

// Interrupts wait, because one of them raises the error of a parallel worker, which would pass for
// the body's own. Every row may fail, and an exception would cost several times what the error
// does.
bool detail::attempt(void (*body)(void*), void* closure) {
  MemoryContextData* const memory = CurrentMemoryContext;
  const uint32 holdoffs = InterruptHoldoffCount;
  volatile bool succeeded = true;
  PG_TRY();
  {
    InterruptHoldoffCount = holdoffs + 1;
    body(closure);
  }
  PG_CATCH();
  {
    if (!is_about_values(geterrcode())) PG_RE_THROW();
    MemoryContextSwitchTo(memory);
    FlushErrorState();
    succeeded = false;
  }
  PG_END_TRY();
  InterruptHoldoffCount = holdoffs;
  return succeeded;
}

void detail::trap_errors(void (*body)(void*), void* closure) {
  // PG_TRY is not used, since it would leave PG_exception_stack dangling if `body` threw an
  // exception.
  struct Restore {
    sigjmp_buf* const handler = PG_exception_stack;
    ErrorContextCallback* const context = error_context_stack;
    void now() const {
      PG_exception_stack = handler;
      error_context_stack = context;
    }
    ~Restore() { now(); }
  };
  const Restore restore;
  MemoryContextData* const memory = CurrentMemoryContext;
  sigjmp_buf handler;
  if (sigsetjmp(handler, 0) == 0) {
    PG_exception_stack = &handler;
    body(closure);
    return;
  }
  restore.now();
  MemoryContextSwitchTo(memory);
  throw Failure::take_current();
}

void detail::raise_exceptions(void (*body)(void*), void* closure) {
  // The last failure stays here, since ReThrowError never returns and keeps pointers into it.
  static std::optional<Failure> rethrown;
  const ErrorData* failure = nullptr;
  PlainReport report{ERRCODE_INTERNAL_ERROR, "", "", ""};
  try {
    body(closure);
    return;
  } catch (const Failure& caught) {
    failure = rethrown.emplace(caught).data();
  } catch (const Error& error) {
    const Report& caught = error.report();
    report = {sqlstate_of(caught.code), copy_text(caught.message), copy_text(caught.detail),
              copy_text(caught.hint)};
  } catch (const std::bad_alloc&) {
    report = {ERRCODE_OUT_OF_MEMORY, "out of memory", "", ""};
  } catch (const std::exception& error) {
    report.message = "unexpected failure in pg_offload";
    report.detail = copy_text(error.what());
  }
  if (failure != nullptr) ReThrowError(const_cast<ErrorData*>(failure));
  emit(ERROR, report);
}

void report(int level, const Report& report) {
  call(emit, level,
       PlainReport{sqlstate_of(report.code), report.message.c_str(), report.detail.c_str(),
                   report.hint.c_str()});
}

}  // namespace offload::pg
