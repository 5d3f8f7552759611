// How a ProgramRun keeps its joins' build sides for later queries, and takes theirs.
#include <algorithm>

#include "server/exec/program_run.h"

namespace offload {
namespace {

// Kept build sides take at most this share of the largest relation's memory.
constexpr size_t kBuildCacheDivisor = 4;

}  // namespace

// Whether a build was reused would tell a role that rows which are hidden from it have changed.
std::optional<std::string> ProgramRun::build_key(const RunJob& job, const TableFeed& feed,
                                                 size_t first_batch) {
  const Step& own = step();
  if (job.reusing_role == 0 || own.source || !own.probes.empty() || !own.pipeline.rows ||
      own.pipeline.hides_rows || !own.target || relations_[*own.target])
    return std::nullopt;
  const Program& program = request_.program;
  const RelationPlan& plan = program.relations[*own.target];
  if (plan.window || plan.top.rank_words != 0 || plan.sort_words != 0) return std::nullopt;
  const auto probes_target = [&](const Step& other) {
    return std::ranges::count(other.probes, *own.target, &IndexKey::relation) != 0;
  };
  std::optional<std::vector<uint64_t>> numbers = feed.version_of(job);
  if (!numbers || std::ranges::count(program.steps, own.target, &Step::target) != 1 ||
      std::ranges::none_of(program.steps, probes_target))
    return std::nullopt;

  const std::vector<int64_t>& arguments = running().arguments;
  numbers->insert(numbers->end(), arguments.begin(), arguments.end());
  numbers->insert(numbers->end(), {arguments.size(), job.reusing_role,
                                   build().tier ? 1 + static_cast<uint64_t>(*build().tier) : 0,
                                   own.pipeline.has_row_ids() ? first_batch : 0});
  return kernels_[running().number].value().key() +
         std::string(reinterpret_cast<const char*>(numbers->data()),
                     std::span(*numbers).size_bytes());
}

bool ProgramRun::reuse_build(const std::string& key, JobResult& result) {
  BuildCache::Build kept = device_.build_cache().find(key);
  if (!kept.relation) return false;
  relations_[step().target.value()] = std::move(kept.relation);
  result.counted = kept.counted;
  return result.is_reused = true;
}

void ProgramRun::keep_build(RelationId id, const JoinIndex& index) {
  auto offered = new_builds_.extract(id);
  if (!offered) return;
  auto& [name, build] = offered.mapped();
  build.bytes = relations_[id]->list().held_bytes() + index.held_bytes();
  device_.build_cache().keep(name, std::move(build),
                             device_.scratch().largest() / kBuildCacheDivisor);
}

}  // namespace offload
