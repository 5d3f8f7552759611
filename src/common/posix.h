// Owners of file descriptors and shared mappings.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace offload {

// Returns `result`, or throws std::system_error for errno if it is negative.
long check_system_call(long result, const char* name);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Memory with a descriptor, which takes no room in /dev/shm.
Descriptor create_memory_file(size_t size);

class SharedMapping {
 public:
  SharedMapping(const Descriptor& file, size_t size);
  SharedMapping(const SharedMapping&) = delete;
  SharedMapping& operator=(const SharedMapping&) = delete;
  ~SharedMapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

// Returns a non-blocking connection to a Unix socket, or no descriptor unless a process of this
// user listens there.
Descriptor connect_to_own_socket(const std::string& path);

// Returns true as soon as there is something to read, and false after that long. The caller keeps
// its core, since waking a sleeping one takes longer than most requests do.
bool spin_until_readable(int socket, std::chrono::nanoseconds longest);

// send(2) and recv(2) on a Unix socket, with a descriptor riding along.
long send_with_descriptor(int socket, std::span<const char> data, const Descriptor& attached);
long receive_with_descriptor(int socket, std::span<char> data, Descriptor& attached);

}  // namespace offload
