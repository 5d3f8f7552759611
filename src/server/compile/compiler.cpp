#include "server/compile/compiler.h"

#include <xxhash.h>

#include <mutex>

#include "codegen/library.h"
#include "common/format.h"
#include "common/stopwatch.h"
#include "server/compile/builders.h"
#include "server/exec/kernel_interface.h"
#include "server/service/journal.h"

namespace offload {
namespace {

constexpr uint64_t kStoreBytes = uint64_t{256} << 20;

std::string shared_constants() {
  return format_text(
      "#define GPU_GROUP_SIZE {}\n"
      "#define ADDRESS_OFFSET_BITS {}\n#define GPU_TASK_ROWS {}\n#define CHUNK_HEADER_BYTES {}\n"
      "#define MAX_TEXT_BYTES {}\n#define NULL_ENTRY {}U\n#define UNSURE_ENTRY {}U\n"
      "#define TEXT_SLACK {}\n#define KEY_MASK {}L\n"
      "#define NULL_CELL ({}L)\n#define UNSURE_CELL ({}L)\n#define BATCH_ROW_TAG {}L\n"
      "#define MAX_JOINS {}\n#define MAX_ROW_WORDS {}\n#define MEMORY_COUNT {}\n"
      "#define CACHED_WORDS {}\n#define SORT_KEY_SEPARATOR {}\n",
      kGpuGroupSize, kAddressOffsetBits, kGpuTaskRows, sizeof(ChunkHeader), kMaxTextBytes,
      kNullEntry, kUnsureEntry, kTextSlack, kKeyMask, kNullCell, kUnsureCell, kBatchRowTag,
      kMaxJoins, kMaxRowWords, kMemories, kCachedWords, int{kSortKeySeparator});
}

}  // namespace

// All that the driver's compiler is given.
struct Compiler::Unit {
  std::string text;
  std::string options;
  // The id depends on the driver, so that one driver's crash sets nothing aside on another.
  uint64_t id = 0;

  [[nodiscard]] std::string key() const { return options + '\n' + text; }
};

Compiler::Compiler(cl::Context context, const FoundDevice& found, Tallies tallies)
    : context_(std::move(context)),
      device_(found.handle),
      name_(found.info.name),
      identity_(model_and_driver(found.info)),
      device_key_(device_key(found)),
      tallies_(tallies),
      store_(std::filesystem::path(kRuntimeFolder) / "programs", kStoreBytes) {}

Compiler::Unit Compiler::unit_for(const ProgramSource& source) const {
  Unit unit{shared_constants() + library_for(source.names + ' ' + source.text) +
                "#line 1 \"generated\"\n" + source.text,
            format_text("-cl-std=CL1.2 -w -DWORK_GROUP_AXIS={} {}{}{}", work_group_axis(device_),
                        source.options, crashes_on_restrict(device_) ? " -Drestrict=" : "",
                        detects_races() ? " -DONLY_ATOMIC_ACCESS" : "")};
  const std::string named = identity_ + unit.key();
  unit.id = XXH3_64bits(named.data(), named.size()) | 1;
  return unit;
}

std::optional<LoadedProgram> Compiler::load(const ProgramSource& source) const {
  const Unit unit = unit_for(source);
  if (journal::is_set_aside(unit.id)) {
    throw SetAsideError(
        "It broke the driver's compiler, or was running at several crashes of the compute server.");
  }
  const std::optional<std::string> binary = detects_races() ? std::nullopt : recall(unit.key());
  if (!binary) return std::nullopt;
  try {
    LoadedProgram loaded = load_binary(*binary, unit);
    tallies_.add(Tally::ProgramLoads);
    return loaded;
  } catch (const cl::Error&) {
    // A driver may refuse its own binaries after an upgrade that its version does not show.
    return std::nullopt;
  }
}

LoadedProgram Compiler::compile(const ProgramSource& source, const std::stop_token& stop) const {
  const Unit unit = unit_for(source);
  const Stopwatch elapsed;
  try {
    const std::string binary = compile_in_helper(device_key_, unit.text, unit.options, stop);
    LoadedProgram loaded = load_binary(binary, unit);
    remember(unit.key(), binary);
    tallies_.add(Tally::ProgramBuilds);
    tallies_.add(Tally::BuildNs, elapsed.nanoseconds());
    return loaded;
  } catch (const CompilerBreakdown& breakdown) {
    journal::set_aside(unit.id);
    journal::note_error("setting aside a kernel for an hour: " + breakdown.detail);
    throw SetAsideError(breakdown.detail);
  } catch (const cl::Error& error) {
    throw build_failure("The driver does not load what it has built: " + describe(error) + ".");
  }
}

void Compiler::remember(const std::string& what, std::string_view contents) const {
  static std::atomic_flag has_warned;
  if (!store_.write(identity_ + what, contents) && !has_warned.test_and_set())
    journal::note_error(
        "could not write to the program cache, so kernels will be built again after a restart");
}

LoadedProgram Compiler::load_binary(const std::string& binary, const Unit& unit) const {
  // PoCL unpacks equal binaries into the same files, and Oclgrind crashes on two loads at once.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // A driver whose binaries are intermediate code finishes compiling here, and so may crash here.
  const journal::Running running(unit.id);
  cl::Program program(context_, {device_}, {{binary.begin(), binary.end()}});
  program.build({device_}, unit.options.c_str());
  return {program, unit.id};
}

}  // namespace offload
