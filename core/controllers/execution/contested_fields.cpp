#include "core/controllers/execution/contested_fields.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/plan/events.hpp"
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

/// Lists the fields in which `live` does not have the values of `desired`, such as "spec.replicas,
/// metadata.labels.app".
std::string describe_differences(const Json& desired, const Json& live) {
  std::vector<std::string> paths;
  find_differences(desired, live, "", paths);
  return paths.empty() ? "fields that the manifest lacks" : kubeio::first_few(paths);
}

}  // namespace

ApplyResult plan_with_backoff(View& view, const Work& work, Step step,
                              const std::optional<Object>& live) {
  if (step.write.server_dry_run) {
    return {.plan = Plan::of(std::move(step))};
  }
  const std::int64_t generation = work.object.meta().generation;
  const WriteStreak last = view.streak();
  const bool continues_streak = last.count > 0 && last.subject == generation &&
                                view.since("undone after write " + std::to_string(last.count)) <=
                                    last.written + k_lasting_write;
  step.streak = {generation, continues_streak ? last.count + 1 : 1};
  if (step.streak.count <= k_immediate_writes) {
    return {.plan = Plan::of(std::move(step))};
  }
  const std::string reverted_write =
      live ? "something on the member keeps changing " +
                 describe_differences(step.write.body.json(), live->json())
           : "something on the member keeps deleting it";
  const Duration pause = 1s * (1 << std::min(last.count - k_immediate_writes, 10));
  if (const Time due = last.written + std::min(pause, k_max_write_delay); view.now() < due) {
    return {.plan = {.requeue_at = due},
            .is_applied = live.has_value(),
            .problem = live ? "" : reverted_write,
            .reverted_write = reverted_write};
  }
  return {.plan = Plan::of(std::move(step)), .reverted_write = reverted_write};
}

void update_contested_condition(View& view, Plan& plan, Json& status, const Work& work,
                                const std::vector<ApplyResult>& apply_results) {
  const std::int64_t generation = work.object.meta().generation;
  for (std::size_t i = 0; i < apply_results.size(); ++i) {
    if (!apply_results[i].reverted_write.empty()) {
      const std::string message =
          describe_manifest(work.manifests[i]) + ": " + apply_results[i].reverted_write;
      set_condition(
          status, {k_contested_condition, "True", "WritesUndone", message, view.now(), generation});
      plan.events.push_back(
          event_step(kinds::k_work, work.object, {"FieldContested", message, true}, view.now()));
      return;
    }
  }
  if (condition_in(status, k_contested_condition).is_null()) {
    return;
  }
  const WriteStreak last = view.streak();
  const bool was_contested = last.count > k_immediate_writes && last.subject == generation;
  if (const Time end = last.written + k_lasting_write; was_contested && view.now() < end) {
    plan.requeue_by(end);
  } else {
    remove_condition(status, k_contested_condition);
  }
}

}  // namespace core
