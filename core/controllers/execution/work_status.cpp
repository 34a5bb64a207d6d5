#include "core/controllers/execution/work_status.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/execution/contested_fields.hpp"
#include "core/engine/plan/events.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/jobs.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_dispatching_condition = "Dispatching";
/// How long a new failure message must stay the same before it replaces the old one. A member that
/// words its rejection differently each time must not cause a status write each time.
constexpr Duration k_message_debounce = 5s;

void set_dispatching(Json& status, const Work& work, Time now) {
  set_condition(status, work.suspended
                            ? Condition{k_dispatching_condition, "False", "SuspendDispatching",
                                        "Work dispatching is in a suspended state.", now}
                            : Condition{k_dispatching_condition, "True", "Dispatching",
                                        "Work is being dispatched to member clusters.", now});
}

void set_applied(Json& status, const Work& work, const std::string& failure, Time now) {
  const std::int64_t generation = work.object.meta().generation;
  set_condition(status, failure.empty()
                            ? Condition{k_applied_condition, "True", "AppliedSuccessful",
                                        "Manifest has been successfully applied", now, generation}
                            : Condition{k_applied_condition, "False", "AppliedFailed", failure, now,
                                        generation});
}

/// The message for `Applied=False`, or an empty string if every manifest is applied. Adds a wait to
/// `plan` for each manifest that is not.
std::string describe_failure(View& view, Plan& plan, const Work& work,
                             const std::vector<ApplyResult>& apply_results) {
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < apply_results.size(); ++i) {
    if (!apply_results[i].is_applied) {
      const std::string name = describe_manifest(work.manifests[i]);
      problems.push_back(name + ": " + apply_results[i].problem);
      plan.await({{.cluster = cluster_of_work(work.object.ns()),
                   .object = name,
                   .cause = apply_results[i].problem}});
    }
  }
  if (problems.empty()) {
    return "";
  }
  constexpr std::size_t k_longest = 4000;
  std::string message = fmt::format("Failed to apply all manifests ({}/{}): {:.{}}",
                                    apply_results.size() - problems.size(), apply_results.size(),
                                    kubeio::join(problems, "; "), k_longest);
  const auto previous = find_condition(work.object, k_applied_condition);
  if (previous && previous->status == "False" && previous->message != message &&
      applied_generation(work.object) == work.object.meta().generation) {
    if (const Time steady = view.since(message) + k_message_debounce; view.now() < steady) {
      plan.requeue_by(steady);
      return previous->message;
    }
  }
  return message;
}

/// Builds the `identifier` of a `manifestStatuses` entry by editing the previous one, which is
/// usually still right.
Json identify(const Object& live, std::size_t ordinal, Json identifier) {
  const std::string_view api_version = live.text("apiVersion");
  const auto slash = api_version.find('/');
  if (!identifier.is_object()) {
    identifier = Json::object();
  }
  set_field(identifier, "group",
            api_version.substr(0, slash == std::string_view::npos ? 0 : slash));
  set_field(identifier, "version", api_version.substr(slash + 1));
  set_field(identifier, "kind", live.text("kind"));
  set_field(identifier, "namespace", live.ns());
  set_field(identifier, "name", live.name());
  identifier.set("ordinal", ordinal);
  identifier.set("resource", "");
  return identifier;
}

/// Builds the `manifestStatuses` entry for a member object.
Json manifest_status_entry(View& view, Plan& plan, const Work& work, std::size_t ordinal,
                           const Interpreter& interpreter, const Object& live) {
  const Json& before = at(work.object.json(), "status.manifestStatuses");
  Json entry = ordinal < before.size() && before[ordinal].is_object() ? before[ordinal] : Json();
  entry.set("identifier", identify(live, ordinal, at(entry, "identifier")));
  const auto warn = [&](const char* reason, const Error& error) {
    plan.events.push_back(
        event_step(kinds::k_work, work.object, {reason, error.cause, true}, view.now()));
  };
  const auto status = interpreter.reflect_status ? interpreter.reflect_status(live)
                                                 : Result<Json>(at(live.json(), "status"));
  if (!status) {
    warn("ReflectStatusFailed", status.error());
  }
  if (status && status->is_object()) {
    entry.set("status", *status);
  } else if (!interpreter.has_removed_script(scripts::k_reflect_status)) {
    entry.erase("status");
  }
  const auto healthy = interpreter.is_healthy ? interpreter.is_healthy(live) : true;
  if (healthy) {
    set_field(entry, "health", *healthy ? "Healthy" : "Unhealthy");
  } else {
    set_field(entry, "health", "Unknown");
    warn("InterpretHealthFailed", healthy.error());
  }
  return entry;
}

Plan write_status(const Work& work, Json status) {
  return update_status_if_changed(kinds::k_work, work.object, std::move(status),
                                  "its status on the member has changed");
}

}  // namespace

Plan update_work_status(View& view, const Work& work, const std::vector<Interpreter>& interpreters,
                        const std::vector<ApplyResult>& apply_results) {
  const auto is_decided = [](const ApplyResult& one) {
    return one.plan.is_settled() || !one.problem.empty();
  };
  const auto is_applied = [](const ApplyResult& one) { return one.is_applied; };
  if (!std::all_of(apply_results.begin(), apply_results.end(), is_decided)) {
    return {};
  }
  Plan plan;
  Json status = at(work.object.json(), "status");
  set_dispatching(status, work, view.now());
  if (!work.suspended) {
    set_applied(status, work, describe_failure(view, plan, work, apply_results), view.now());
  } else if (std::all_of(apply_results.begin(), apply_results.end(), is_applied)) {
    set_applied(status, work, "", view.now());
  }
  update_contested_condition(view, plan, status, work, apply_results);
  Json entries;
  for (std::size_t i = 0; i < apply_results.size(); ++i) {
    if (const auto& live = apply_results[i].live) {
      entries.push_back(manifest_status_entry(view, plan, work, i, interpreters[i], *live));
    }
  }
  if (!entries.is_null()) {
    status.set("manifestStatuses", std::move(entries));
  } else if (!removal::has_finished_job(work.object)) {
    // A finished Job keeps its entry: once the member object is deleted, only the entry shows that
    // the Job has run.
    status.erase("manifestStatuses");
  }
  return plan.merge(write_status(work, std::move(status)));
}

Plan update_dispatching_condition(View& view, const Work& work) {
  if (!work.suspended && !find_condition(work.object, k_dispatching_condition)) {
    return {};
  }
  Json status = at(work.object.json(), "status");
  set_dispatching(status, work, view.now());
  return write_status(work, std::move(status));
}

}  // namespace core
