// Notices when the host touches a tensor during a recording.
//
// Paddle reads tensors in too many places to list: in numpy(), in an `if`, in a
// shape argument. So each block has pages of its own, which are closed while
// the GPU is not using them.

#pragma once

#include <signal.h>
#include <sys/mman.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <new>

#include "capture/trace.h"

namespace capture {

class Guard : public std::enable_shared_from_this<Guard> {
 public:
  // Only one guard may be at work at a time.
  void Start() {
    working_ = this;
    struct sigaction action = {};
    action.sa_sigaction = OnFault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &on_segv_);
    sigaction(SIGBUS, &action, &on_bus_);
  }

  // The pages live on, as ordinary memory.
  void Stop() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& [data, block] : blocks_) Allow(*block, kAll);
    blocks_.clear();
    RestoreHandlers();
  }

  // The block's data must start pages that hold nothing else.
  void Add(Block* block) {
    const std::lock_guard<std::mutex> lock(mutex_);
    blocks_[block->data] = block;
  }

  std::shared_ptr<char[]> Allocate(Block* block) {
    const size_t length = std::max<int64_t>(block->bytes, 1);
    void* pages = mmap(nullptr, length, kAll, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    block->data = static_cast<char*>(pages);
    Add(block);
    return {block->data, [guard = shared_from_this(), length](char* data) {
              const std::lock_guard<std::mutex> lock(guard->mutex_);
              guard->blocks_.erase(data);
              munmap(data, length);
            }};
  }

  // Null for any other memory.
  Block* Find(const char* address) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return Holding(address);
  }

  std::vector<const Block*> Alive() {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<const Block*> alive;
    for (const auto& [data, block] : blocks_) alive.push_back(block);
    return alive;
  }

  void Open(const Block& block) { Allow(block, kAll); }
  void Close(const Block& block) { Allow(block, AccessTo(block)); }

  // Once nothing can be replayed, only lost writes are still of interest.
  void Relax() {
    const std::lock_guard<std::mutex> lock(mutex_);
    RelaxAll();
  }

  // The first block that the host touched, or null.
  const Block* touched() const { return touched_; }

  void NoteWrite(const Block& block) {
    if (block.is_apart) lost_write_ = &block;
  }

  // A block that was written, where op by op another would have changed too.
  const Block* lost_write() const { return lost_write_; }

 private:
  static constexpr int kAll = PROT_READ | PROT_WRITE;

  static void Allow(const Block& block, int access) {
    mprotect(block.data, block.bytes, access);
  }

  int AccessTo(const Block& block) const {
    if (is_relaxed_) return block.is_apart ? PROT_READ : kAll;
    return block.varies ? PROT_NONE : PROT_READ;
  }

  Block* Holding(const char* address) const {
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return nullptr;
    Block* block = std::prev(after)->second;
    // A vector load may start past the last byte, in the same page.
    const char* page = address - mpsgen::PageOffset(address);
    return page < block->data + block->bytes ? block : nullptr;
  }

  void RelaxAll() {
    if (is_relaxed_.exchange(true)) return;
    for (const auto& [data, block] : blocks_) Close(*block);
  }

  void RestoreHandlers() const {
    sigaction(SIGSEGV, &on_segv_, nullptr);
    sigaction(SIGBUS, &on_bus_, nullptr);
  }

  // When this returns, the access is tried again. The thread that made it holds
  // no lock of ours.
  static void OnFault(int, siginfo_t* fault, void*) {
    Guard& guard = *working_;
    const std::lock_guard<std::mutex> lock(guard.mutex_);
    const Block* block = guard.Holding(static_cast<char*>(fault->si_addr));
    if (!block) return guard.RestoreHandlers();
    if (!guard.is_relaxed_) {
      guard.touched_ = block;
      return guard.RelaxAll();
    }
    guard.NoteWrite(*block);
    guard.Open(*block);
  }

  static inline std::atomic<Guard*> working_{nullptr};
  std::mutex mutex_;
  std::map<const char*, Block*> blocks_;
  std::atomic<bool> is_relaxed_{false};
  std::atomic<const Block*> touched_{nullptr};
  std::atomic<const Block*> lost_write_{nullptr};
  struct sigaction on_segv_, on_bus_;
};

}  // namespace capture
