#include "tests/faults/process.hpp"

#include <cstdint>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>

#include "kubeio/os/files.hpp"

namespace faults {
namespace {

constexpr std::size_t k_stack_size = std::size_t{8} << 20U;

}  // namespace

Process::Process(kubeio::Loop& shared, std::function<void()> main)
    : m_shared(shared),
      m_main(std::move(main)),
      m_stack(mmap(nullptr, k_stack_size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0)) {
  require(m_stack != MAP_FAILED && getcontext(&m_own) == 0, "cannot make a stack");
  m_own.uc_stack = {.ss_sp = m_stack, .ss_size = k_stack_size};
  m_own.uc_link = &m_caller;
  // makecontext passes only arguments of the size of an int.
  const std::uint64_t address = reinterpret_cast<std::uintptr_t>(this);
  makecontext(&m_own, reinterpret_cast<void (*)()>(enter), 2, static_cast<unsigned>(address >> 32U),
              static_cast<unsigned>(address));
  m_start = m_shared.after(0s, [this] { swapcontext(&m_caller, &m_own); });
}

Process::~Process() {
  m_is_killed = true;
  resume_if_due();
  munmap(m_stack, k_stack_size);
}

void Process::enter(unsigned high, unsigned low) {
  auto* process = reinterpret_cast<Process*>((std::uint64_t{high} << 32U) | low);
  process->m_main();
  process->m_has_ended = true;
}

CancelHandle Process::after(Duration delay, std::function<void()> callback) {
  return m_shared.after(delay, [this, callback = std::move(callback)] {
    if (!m_is_killed) {
      callback();
      resume_if_due();
    }
  });
}

bool Process::run_until(const std::function<bool()>& done) {
  if (!m_is_killed && !m_is_signalled && !done()) {
    m_awaited = &done;
    swapcontext(&m_own, &m_caller);
  }
  return !m_is_killed && !std::exchange(m_is_signalled, false);
}

void Process::signal() {
  m_is_signalled = true;
  m_wakeup = m_shared.after(0s, [this] { resume_if_due(); });
}

void Process::kill() {
  m_is_killed = true;
  signal();
}

void Process::resume_if_due() {
  if (m_awaited != nullptr && (m_is_killed || m_is_signalled || (*m_awaited)())) {
    m_awaited = nullptr;
    swapcontext(&m_caller, &m_own);
  }
}

MemoryFile::MemoryFile(const std::string& content) : m_fd(memfd_create("faults", MFD_CLOEXEC)) {
  append(content);
}

MemoryFile::~MemoryFile() {
  close(m_fd);
}

void MemoryFile::append(const std::string& text) const {
  require(write(m_fd, text.data(), text.size()) == std::ssize(text), "cannot write a file");
}

std::string MemoryFile::content() const {
  return kubeio::read_file(path()).value();
}

}  // namespace faults
