#include "server/compiler.h"

#include <mutex>

#include "library/library.h"
#include "server/builders.h"
#include "server/journal.h"
#include "server/kernel_interface.h"
#include "support/format.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

constexpr uint64_t kStoreBytes = uint64_t{256} << 20;

std::string shared_constants() {
  return format_text(
      "#define GPU_GROUP_SIZE {}\n"
      "#define ADDRESS_OFFSET_BITS {}\n#define GPU_TASK_ROWS {}\n#define CHUNK_HEADER_BYTES {}\n"
      "#define MAX_DICTIONARY_ENTRIES {}\n#define NULL_ENTRY {}U\n#define UNSURE_ENTRY {}U\n"
      "#define TEXT_SLACK {}\n#define KEY_MASK {}L\n#define MAX_JOINS {}\n"
      "#define NULL_CELL ({}L)\n#define UNSURE_CELL ({}L)\n",
      kGpuGroupSize, kAddressOffsetBits, kGpuTaskRows, sizeof(ChunkHeader), kMaxDictionaryEntries,
      kNullEntry, kUnsureEntry, kTextSlack, kKeyMask, kMaxJoins, kNullCell, kUnsureCell);
}

}  // namespace

Compiler::Compiler(cl::Context context, cl::Device device, const DeviceInfo& info, Tallies tallies)
    : context_(std::move(context)),
      device_(std::move(device)),
      name_(info.name),
      identity_(joined(
          {info.name, info.platform_version, info.driver_version, info.opencl_version, ""}, "\n")),
      uses_helpers_(info.platform == kPoclPlatform),
      tallies_(tallies),
      store_(std::filesystem::path(kRuntimeFolder) / "programs", kStoreBytes) {}

cl::Program Compiler::build(const std::string& source, const std::string& names,
                            const std::string& options) const {
  const std::string whole =
      shared_constants() + library_for(names + ' ' + source) + "#line 1 \"generated\"\n" + source;
  const std::string all_options =
      format_text("-cl-std=CL1.2 -w -DWORK_GROUP_AXIS={} {}{}", work_group_axis(device_), options,
                  detects_races() ? " -DONLY_ATOMIC_ACCESS" : "");
  const std::string key = all_options + '\n' + whole;
  if (const std::optional<std::string> binary = detects_races() ? std::nullopt : recall(key)) {
    try {
      cl::Program program = load(*binary, all_options);
      tallies_.add(Tally::ProgramLoads);
      return program;
    } catch (const cl::Error&) {
      // A driver may refuse its own binaries after an upgrade that its version does not show.
    }
  }
  // Unlike a real driver, it crashes if it builds two programs at once.
  static std::mutex simulator_mutex;
  const auto alone =
      detects_races() ? std::unique_lock(simulator_mutex) : std::unique_lock<std::mutex>();
  const Stopwatch elapsed;
  cl::Program program =
      uses_helpers_ ? cl::Program() : compile_here(context_, device_, whole, all_options);
  const std::string binary =
      uses_helpers_ ? compile_in_helper(name_, whole, all_options) : binary_of(program);
  if (uses_helpers_) program = load(binary, all_options);
  remember(key, binary);
  tallies_.add(Tally::ProgramBuilds);
  tallies_.add(Tally::BuildNs, elapsed.nanoseconds());
  return program;
}

void Compiler::remember(const std::string& what, std::string_view contents) const {
  static std::atomic_flag has_warned;
  if (!store_.write(identity_ + what, contents) && !has_warned.test_and_set())
    journal::note_error(
        "could not write to the program cache, so kernels will be built again after a restart");
}

cl::Program Compiler::load(const std::string& binary, const std::string& options) const {
  // PoCL unpacks equal binaries into the same files.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  cl::Program program(context_, {device_}, {{binary.begin(), binary.end()}});
  program.build({device_}, options.c_str());
  return program;
}

}  // namespace offload
