#include "server/exec/chunk_binding.h"

#include <algorithm>

namespace offload {
namespace {

constexpr unsigned kUploadMemory = kMemories - 1;
constexpr size_t kMostUploadBytes = size_t{128} << 20;
constexpr size_t kUploadsPerLargestBuffer = 8;
// Uploading so many bytes between two chunks takes less time than another command.
constexpr size_t kSmallGapBytes = 64 << 10;

class ChunkBinder {
 public:
  ChunkBinder(CommandQueue& queue, Launch& launch) : queue_(queue), launch_(launch) {}

  void upload_to(Scratch uploads) {
    launch_.memories[kUploadMemory] = queue_.use(uploads_ = std::move(uploads));
  }

  // Returns false, and holds no slab, if one is on the host and there is no memory to upload to.
  bool look_at(const std::vector<std::shared_ptr<Slab>>& slabs) {
    std::vector<Seen> seen(slabs.empty() ? 1 : slabs.back()->id() + 1);
    for (const std::shared_ptr<Slab>& slab : slabs) {
      seen[slab->id()] = {slab, slab->memory()};
      if (seen[slab->id()].memory->host && !uploads_) return false;
    }
    slabs_ = std::move(seen);
    return true;
  }

  // Returns false, and binds none, if the chunks do not fit.
  bool bind(std::span<const ChunkPlace> places, std::span<uint64_t> addresses) {
    size_t wanted = 0;
    for (const ChunkPlace& place : uploads_ ? places : places.first(0)) {
      const Seen& seen = slabs_.at(place.address >> kAddressOffsetBits);
      wanted += seen.memory && seen.memory->host ? place.bytes + kSmallGapBytes : 0;
    }
    if (wanted != 0 && uploaded_ + pending_.size() + wanted > uploads_->bytes) return false;
    std::ranges::transform(places, addresses.begin(),
                           [&](const ChunkPlace& place) { return address_of(place); });
    return true;
  }

  void flush() {
    if (!pending_.empty()) queue_.write_in_place(uploads_->buffer, uploaded_, pending_);
    uploaded_ += align_chunk(std::exchange(pending_, {}).size());
  }

  // Nothing may take scratch memory until the queue is next waited for, as that can move a slab.
  void keep_writers_out() {
    struct Reading {
      std::shared_ptr<Slab> slab;
      std::shared_lock<FairSharedMutex> lock{slab->access};
    };
    for (const Seen& seen : slabs_) {
      if (seen.bound_as != 0 && !seen.memory->host)
        queue_.hold(std::make_shared<Reading>(Reading{seen.slab}));
    }
  }

 private:
  struct Seen {
    std::shared_ptr<Slab> slab;
    std::shared_ptr<const SlabMemory> memory;
    unsigned bound_as = 0;
  };

  uint64_t address_of(const ChunkPlace& place) {
    const uint64_t offset = place.address - chunk_address(place.address >> kAddressOffsetBits, 0);
    Seen& seen = slabs_.at(place.address >> kAddressOffsetBits);
    if (seen.slab == nullptr) return place.address;
    if (seen.bound_as == 0) {
      seen.slab->last_read = Slab::Clock::now();
      queue_.hold(seen.memory);
      seen.bound_as = seen.memory->host ? kUploadMemory : ++memories_;
      if (!seen.memory->host) launch_.memories.at(seen.bound_as) = seen.memory->buffer;
    }
    if (!seen.memory->host) return chunk_address(seen.bound_as, offset);

    const std::span<const std::byte> bytes =
        seen.memory->host->bytes().subspan(offset, place.bytes);
    if (pending_slab_ != seen.slab.get() || pending_.empty() || bytes.data() < pending_.data() ||
        bytes.data() > pending_.data() + pending_.size() + kSmallGapBytes) {
      flush();
      pending_ = bytes;
      pending_slab_ = seen.slab.get();
    }
    const size_t ahead = bytes.data() - pending_.data();
    pending_ = {pending_.data(), std::max(pending_.size(), ahead + bytes.size())};
    return chunk_address(kUploadMemory, uploaded_ + ahead);
  }

  CommandQueue& queue_;
  Launch& launch_;
  Scratch uploads_;
  std::vector<Seen> slabs_;  // the slabs by id
  unsigned memories_ = 0;
  size_t uploaded_ = 0;
  std::span<const std::byte> pending_;  // the bytes that the next upload has
  const Slab* pending_slab_ = nullptr;
};

}  // namespace

void bind_chunks(Device& device, CommandQueue& queue, JobChunks chunks, Launch& launch) {
  if (chunks.places.empty()) return;
  const std::vector<std::shared_ptr<Slab>> slabs = device.arena().slabs();
  ChunkBinder binder(queue, launch);
  // Taking the memory can move slabs.
  if (!binder.look_at(slabs)) {
    ScratchPool& pool = device.scratch();
    size_t first_batch = 0;
    for (const ChunkPlace& place :
         chunks.places.subspan(launch.tasks.front().chunks_at, chunks.per_batch))
      first_batch += place.bytes + kSmallGapBytes;
    try {
      binder.upload_to(pool.take(std::max(
          first_batch, std::min(kMostUploadBytes, pool.largest() / kUploadsPerLargestBuffer))));
    } catch (const TooLarge&) {
      binder.upload_to(pool.take_anyway(first_batch));
    }
    binder.look_at(slabs);
  }

  launch.addresses.assign(chunks.places.size(), UINT64_MAX);
  size_t bound = 0;
  for (const Task& task : launch.tasks) {
    if (launch.addresses[task.chunks_at] == UINT64_MAX &&
        !binder.bind(chunks.places.subspan(task.chunks_at, chunks.per_batch),
                     std::span(launch.addresses).subspan(task.chunks_at)))
      break;
    ++bound;
  }
  binder.flush();
  binder.keep_writers_out();
  launch.tasks = launch.tasks.first(bound);
}

}  // namespace offload
