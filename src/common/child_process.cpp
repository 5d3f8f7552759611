#include "common/child_process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <system_error>

namespace offload {

ChildProcess::ChildProcess(const std::string& path, std::vector<std::string> arguments,
                           const Descriptor& input, const Descriptor* extra) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  if (extra != nullptr) posix_spawn_file_actions_adddup2(&actions, extra->get(), kExtra);
  posix_spawn_file_actions_addclosefrom_np(&actions, extra != nullptr ? kExtra + 1 : kExtra);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t index = 0; index < arguments.size(); ++index)
    pointers[index] = arguments[index].data();
  const int failure =
      posix_spawn(&pid_, path.c_str(), &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), path);
}

ChildProcess::~ChildProcess() { kill_and_reap(); }

int ChildProcess::kill_and_reap() {
  kill();
  int status = 0;
  if (pid_ != 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

void ChildProcess::kill() const {
  if (pid_ != 0) ::kill(pid_, SIGKILL);
}

int64_t ChildProcess::cpu_milliseconds() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &used);
  return used.tv_sec * 1000 + used.tv_nsec / 1'000'000;
}

std::optional<int> ChildProcess::reap() {
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  pid_ = 0;
  return status;
}

}  // namespace offload
