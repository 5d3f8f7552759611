// Preloaded into a test's cluster, this makes the OpenCL driver and the system fail on request, so
// that the product needs no hooks for it. A fault is a file in the folder $OFFLOAD_FAULTS, and
// happens to whoever removes the file; see test/harness/faults.py.
#include "faults.h"

#include <CL/cl_ext.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "protocol/codec.h"

namespace {

constexpr cl_ulong kSmallGpuBytes = cl_ulong{2} << 30;
constexpr cl_ulong kSmallGpuAllocation = cl_ulong{512} << 20;
constexpr int kManyCores = 16;

std::string path_of(const std::string& fault) {
  return std::getenv("OFFLOAD_FAULTS") + ("/" + fault);
}
bool happens(const std::string& fault) { return unlink(path_of(fault).c_str()) == 0; }

std::string text_of(const std::string& fault) {
  std::string text;
  std::getline(std::ifstream(path_of(fault)), text, '\0');
  return text;
}

void hang() {
  while (!is_set("release")) usleep(5000);
}

void hang_if(const std::string& fault) {
  if (happens(fault)) hang();
}

void crash() {
  signal(SIGSEGV, SIG_DFL);
  raise(SIGSEGV);
}

std::string source_of(cl_program program) {
  size_t size = 0;
  REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, '\0');
  REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  source.resize(std::strlen(source.c_str()));
  return source;
}

// Such a fault stays, and happens to each program whose source has the fault's text.
bool happens_to(cl_program program, const std::string& fault) {
  return is_set(fault) && source_of(program).find(text_of(fault)) != std::string::npos;
}

// Writes the source to the folder `sources`, with the options in a comment on its first line.
void keep_source(cl_program program, const char* options) {
  const std::string source = source_of(program);
  if (source.empty()) return;
  const std::string name = std::to_string(std::hash<std::string>()(source + options));
  std::ofstream(path_of("sources/" + name + ".cl")) << "// " << options << '\n' << source;
}

// The fault's text has a digit for each device, in the order in which they are first asked about.
cl_uint pci_bus_of(cl_device_id device) {
  static std::mutex mutex;
  static std::vector<cl_device_id> seen;
  const std::lock_guard lock(mutex);
  if (std::ranges::find(seen, device) == seen.end()) seen.push_back(device);
  return text_of("pci_buses").at(std::ranges::find(seen, device) - seen.begin()) - '0';
}

// Plays a GPU that is in a PCI slot.
cl_int describe_card(cl_device_id device, cl_device_info name, size_t size, void* value,
                     size_t* written) {
  const auto answer = [&](const auto& content) {
    if (written != nullptr) *written = sizeof content;
    if (value != nullptr) std::memcpy(value, &content, sizeof content);
    return CL_SUCCESS;
  };
  const cl_device_pci_bus_info_khr address{.pci_bus = pci_bus_of(device)};
  switch (name) {
    case CL_DEVICE_TYPE: return answer(cl_device_type{CL_DEVICE_TYPE_ACCELERATOR});
    case CL_DEVICE_EXTENSIONS: return answer("cl_khr_pci_bus_info");
    case CL_DEVICE_PCI_BUS_INFO_KHR: return answer(address);
    default: return REAL(clGetDeviceInfo)(device, name, size, value, written);
  }
}

thread_local bool has_launched = false;
thread_local bool misses_reply = false;
std::atomic<cl_device_id> first_device;
std::atomic<cl_ulong> small_gpu_bytes;

bool is_small_gpu(cl_device_id device) {
  cl_device_id none = nullptr;
  first_device.compare_exchange_strong(none, device);
  return device == first_device && is_set("small_gpu");
}

bool is_job(const std::string& frame) {
  return static_cast<size_t>(frame.at(sizeof(offload::FrameHeader))) ==
         offload::Request(offload::RunJob{}).index();
}

}  // namespace

bool is_set(const std::string& fault) { return access(path_of(fault).c_str(), F_OK) == 0; }

void count_in(const std::string& name) {
  const int file = open(path_of(name).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  std::ignore = write(file, ".", 1);
  close(file);
}

// NOLINTBEGIN(bugprone-exception-escape)
extern "C" {

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint wait_count, const cl_event* waits, cl_event* event) {
  note_launch(queue, kernel);
  std::array<char, 64> name{};
  REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (const std::string_view called(name.data());
      called == "pipeline" || called.starts_with("interpret_")) {
    has_launched = true;
    count_in("launches");
    hang_if("slow_kernel");
    while (is_set("stuck_kernels")) usleep(5000);
    if (happens("killed")) raise(SIGKILL);
    if (happens("stopped")) raise(SIGSTOP);
    if (happens("crashed")) crash();
    if (happens("device_lost")) return CL_DEVICE_NOT_AVAILABLE;
    if (happens("out_of_memory")) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  if (is_set("skipped_kernel") && text_of("skipped_kernel") == name.data())
    return REAL(clEnqueueMarkerWithWaitList)(queue, wait_count, waits, event);
  if (is_set("crashing_kernel") && text_of("crashing_kernel") == name.data()) crash();
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, wait_count,
                                      waits, event);
}

// The fault's text goes before the source, where its macros change what that means.
cl_program clCreateProgramWithSource(cl_context context, cl_uint /*count*/, const char** texts,
                                     const size_t* sizes, cl_int* status) {
  const std::string source = text_of("miscompiles") + std::string(*texts, *sizes);
  const char* text = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* closure) {
  if (is_set("sources")) keep_source(program, options);
  hang_if("slow_build");
  if (happens_to(program, "stuck_builds")) {
    std::ofstream(path_of("stuck." + std::to_string(getpid()))).close();
    hang();
  }
  if (happens_to(program, "crashing_builds")) crash();
  if (is_set("no_builds")) return CL_BUILD_PROGRAM_FAILURE;
  return REAL(clBuildProgram)(program, count, devices, options, notify, closure);
}

// PoCL comes first, whatever order the loader prefers.
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  const cl_int status = REAL(clGetPlatformIDs)(room, platforms, count);
  if (status != CL_SUCCESS || platforms == nullptr) return status;
  std::stable_partition(platforms, platforms + room, [](cl_platform_id platform) {
    std::array<char, 256> name{};
    REAL(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
    return std::string_view(name.data()) == "Portable Computing Language";
  });
  return status;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* written) {
  if (is_set("pci_buses")) return describe_card(device, name, size, value, written);
  const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, written);
  if (status != CL_SUCCESS || value == nullptr) return status;
  if (is_small_gpu(device)) {
    if (name == CL_DEVICE_TYPE) *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_ACCELERATOR;
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE) *static_cast<cl_ulong*>(value) = kSmallGpuBytes;
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *static_cast<cl_ulong*>(value) = kSmallGpuAllocation;
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) *static_cast<cl_bool*>(value) = CL_FALSE;
  }
  for (const char* extension : {"cl_khr_fp64", "cl_khr_int64_base_atomics"}) {
    char* found =
        name == CL_DEVICE_EXTENSIONS ? std::strstr(static_cast<char*>(value), extension) : nullptr;
    if (found != nullptr && is_set(std::string("no_") + extension))
      std::memset(found, ' ', std::strlen(extension));
  }
  return status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  cl_device_id device = nullptr;
  REAL(clGetContextInfo)(context, CL_CONTEXT_DEVICES, sizeof(void*), &device, nullptr);
  const bool is_counted = host == nullptr && is_small_gpu(device);
  if (is_counted && (size > kSmallGpuAllocation || small_gpu_bytes + size > kSmallGpuBytes)) {
    *status =
        size > kSmallGpuAllocation ? CL_INVALID_BUFFER_SIZE : CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = REAL(clCreateBuffer)(context, flags, size, host, status);
  if (is_counted && buffer != nullptr) {
    small_gpu_bytes += size;
    REAL(clSetMemObjectDestructorCallback)
    (
        buffer, [](cl_mem, void* bytes) { small_gpu_bytes -= reinterpret_cast<size_t>(bytes); },
        reinterpret_cast<void*>(size));
  }
  return buffer;
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* cores) noexcept {
  const int status = REAL(sched_getaffinity)(process, size, cores);
  if (is_set("many_cores")) {
    for (int core = 0; core < kManyCores; ++core) CPU_SET_S(core, size, cores);
  }
  return status;
}

// Changes a job, or the answer to one.
ssize_t send(int socket, const void* data, size_t size, int flags) {
  offload::FrameHeader header{};
  if (size > sizeof header) std::memcpy(&header, data, sizeof header);
  if (header.version != offload::kProtocolVersion || header.complement != ~header.body_bytes)
    return REAL(send)(socket, data, size, flags);
  std::string frame(static_cast<const char*>(data), size);
  const bool is_server = program_invocation_short_name == std::string_view("pg_offload_server");
  if (is_server ? std::exchange(has_launched, false) : is_job(frame)) {
    const std::string side = is_server ? "_reply" : "_request";
    if (happens("other_version" + side)) ++frame.front();
    if (happens("damaged" + side)) {
      frame.back() ^= 1;
      const ssize_t sent = REAL(send)(socket, frame.data(), size, flags);
      // The backend's next request then finds the socket closed, with the reason still unread.
      pollfd hang_up{socket, 0, 0};
      misses_reply = !is_server && poll(&hang_up, 1, -1) > 0;
      return sent;
    }
    if (happens("truncated" + side)) {
      REAL(send)(socket, data, size / 2, flags);
      shutdown(socket, SHUT_RDWR);
      return size;
    }
  }
  return REAL(send)(socket, frame.data(), size, flags);
}

ssize_t recv(int socket, void* bytes, size_t size, int flags) {
  const ssize_t received = REAL(recv)(socket, bytes, size, flags);
  if (received > 0 &&
      *static_cast<uint8_t*>(bytes) == offload::Request(offload::StartStep{}).index() &&
      is_set("late_steps"))
    usleep(300'000);
  if (received > 0 &&
      *static_cast<uint8_t*>(bytes) == offload::Request(offload::AddTable{}).index())
    hang_if("late_table");
  return received;
}

ssize_t recvmsg(int socket, msghdr* message, int flags) {
  if (!std::exchange(misses_reply, false)) return REAL(recvmsg)(socket, message, flags);
  errno = EAGAIN;
  return -1;
}

// A file stream writes a program with this.
ssize_t writev(int file, const iovec* parts, int count) {
  std::error_code ignored;
  if (is_set("disk_full") &&
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), ignored)
              .parent_path()
              .filename() == "programs") {
    errno = ENOSPC;
    return -1;
  }
  return REAL(writev)(file, parts, count);
}

ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  const bool is_replaced = path == std::string_view("/proc/self/exe") && happens("upgraded");
  return is_replaced ? std::string_view("/pg_offload_server (deleted)").copy(target, size)
                     : REAL(readlink)(path, target, size);
}
}
// NOLINTEND(bugprone-exception-escape)
