// A launch cannot be cancelled, so a kernel whose rows can be costly counts its work, in units of
// roughly a nanosecond of a CPU core. src/server/policy/task_queue.h has the server's side.
//
// Each work-item has a budget for its task. Once that is negative, whatever would loop is unsure
// instead. A task with at most one row for each work-item then ends with rechecks. A larger one is
// reported as exhausted, and the server repeats it in parts.
//
// The launch has a limit too. A task that would start after that is reached is deferred to a later
// launch.

#define WORK_UNIT 4096  // the unit of the counts of work in the output's header

// An entry of the output that has no rows gives a task's index and one of the two states below.
#define TASK_DEFERRED 0
#define TASK_EXHAUSTED 1

// Returns whether the budget had the work that is spent.
INLINE bool spend(int* budget, const int work) {
  *budget = max(*budget - work, -1);
  return *budget >= 0;
}

INLINE void report_task(global output_header* output, const uint index, const uint state) {
  *reserve_matches(output, 1) = (uint4)(index, state, 0, 0);
}

// Returns false if the task is deferred.
INLINE bool start_task(global output_header* output, const uint index) {
  if (PEEK_UINT(&output->work) < output->work_limit) return true;
  report_task(output, index, TASK_DEFERRED);
  return false;
}

INLINE void end_task(global output_header* output, const uint index, const uint spent,
                     const bool is_exhausted) {
  atomic_add(&output->work, spent / WORK_UNIT + 1);
  if (is_exhausted) report_task(output, index, TASK_EXHAUSTED);
}

// The state of a task's budget that the work-items of a group share in the GPU shape.
typedef struct {
  int budget;  // each work-item's budget; negative if the task is deferred
  uint spent;
  uint is_exhausted;
} shared_budget;

// A barrier must follow start_shared_task and end_shared_task.
INLINE void start_shared_task(local shared_budget* task_budget, global output_header* output) {
  if (get_local_id(0) != 0) return;
  task_budget->budget = start_task(output, WORK_GROUP) ? output->item_budget : -1;
  task_budget->spent = task_budget->is_exhausted = 0;
}

INLINE void add_spending(local shared_budget* task_budget, const int left) {
  atomic_add(&task_budget->spent, task_budget->budget - left);
  if (left < 0) atomic_or(&task_budget->is_exhausted, 1);
}

INLINE void end_shared_task(local const shared_budget* task_budget, const task work,
                            global output_header* output) {
  if (get_local_id(0) != 0 || task_budget->budget < 0) return;
  end_task(output, WORK_GROUP, task_budget->spent,
           task_budget->is_exhausted && work.end - work.begin > get_local_size(0));
}
