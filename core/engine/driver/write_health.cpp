#include "core/engine/driver/write_health.hpp"

#include "core/api/kinds.hpp"

namespace core {
namespace {

constexpr const char* k_all_writes = "the control plane";
constexpr Duration k_tolerated_failure = 10s;
/// Failures older than this are forgotten. It is longer than a task's maximum backoff.
constexpr Duration k_failure_expiry = 20s;

}  // namespace

void WriteHealth::record(const Step& step, bool succeeded, Time now) {
  if (step.endpoint != k_control_plane) {
    return;
  }
  const std::string subject =
      step.write.ref.type == kinds::k_lease ? describe(step.write.ref) : k_all_writes;
  std::erase_if(m_failures, [&](const auto& entry) {
    return now - entry.second.last > k_failure_expiry ||
           (succeeded && (entry.first == subject || entry.first == k_all_writes));
  });
  if (!succeeded) {
    m_failures.try_emplace(subject, Failures{now, now}).first->second.last = now;
  }
}

std::string WriteHealth::problem(Time now) const {
  for (const auto& [subject, failures] : m_failures) {
    if (failures.last - failures.first >= k_tolerated_failure &&
        now - failures.last <= k_failure_expiry) {
      return "writes to " + subject + " keep failing";
    }
  }
  return "";
}

}  // namespace core
