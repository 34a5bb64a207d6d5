#include "core/controllers/execution/contested_fields.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The number of writes that are sent without delay: the creation or update, and three repairs.
constexpr int k_immediate_writes = 4;
/// A write that stays in place for this long resets the backoff.
constexpr Duration k_lasting_write = 1min;
constexpr Duration k_max_write_delay = 5min;

void find_differences(const Json& desired, const Json& live, const std::string& path,
                      std::vector<std::string>& paths) {
  if (desired == live || desired.is_null()) {
    return;
  }
  if (!desired.is_object() || !live.is_object()) {
    paths.push_back(path);
    return;
  }
  for (const auto& [key, value] : desired.items()) {
    find_differences(value, live[key], (path.empty() ? "" : path + ".") + std::string(key), paths);
  }
}

}  // namespace

WriteBackoff backoff_for_write(View& view, const Work& work) {
  const std::int64_t generation = work.object.meta().generation;
  const WriteStreak last = view.streak();
  if (last.count == 0 || last.subject != generation ||
      view.since("undone after write " + std::to_string(last.count)) >
          last.written + k_lasting_write) {
    return {.streak = {generation, 1}};
  }
  WriteBackoff backoff{.streak = {generation, last.count + 1},
                       .is_contested = last.count >= k_immediate_writes};
  if (backoff.is_contested) {
    const Duration pause = 1s * (1 << std::min(last.count - k_immediate_writes, 10));
    if (const Time due = last.written + std::min(pause, k_max_write_delay); view.now() < due) {
      backoff.due = due;
    }
  }
  return backoff;
}

std::optional<Time> contested_until(View& view, const Work& work) {
  const WriteStreak last = view.streak();
  const Time end = last.written + k_lasting_write;
  return last.count > k_immediate_writes && last.subject == work.object.meta().generation &&
                 view.now() < end
             ? std::optional(end)
             : std::nullopt;
}

std::string describe_differences(const Json& desired, const Json& live) {
  std::vector<std::string> paths;
  find_differences(desired, live, "", paths);
  return paths.empty() ? "fields that the manifest lacks" : kubeio::first_few(paths);
}

}  // namespace core
