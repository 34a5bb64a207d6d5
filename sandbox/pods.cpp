#include "sandbox/pods.hpp"

#include "kubeio/base/text.hpp"
#include "sandbox/kinds.hpp"
#include "sandbox/node.hpp"

namespace sandbox {
namespace {

const char* phase_of(PodState state) {
  if (state == PodState::pending) {
    return "Pending";
  }
  return state == PodState::succeeded ? "Succeeded" : "Running";
}

bool is_ready(const Object& pod) {
  for (const Json* condition : kubeio::items_at(pod.json(), "status.conditions")) {
    if (kubeio::text_at(*condition, "type") == "Ready") {
      return kubeio::text_at(*condition, "status") == "True";
    }
  }
  return false;
}

/// A merge patch replaces the whole list, so this repeats the conditions that others have set.
Json pod_conditions(const Object& pod, bool ready, const std::string& now) {
  const StringMap ours = {{"Initialized", "True"},
                          {"ContainersReady", ready ? "True" : "False"},
                          {"Ready", ready ? "True" : "False"}};
  Json conditions = Json::array();
  for (const Json* condition : kubeio::items_at(pod.json(), "status.conditions")) {
    if (!ours.contains(kubeio::text_at(*condition, "type"))) {
      conditions.push_back(*condition);
    }
  }
  for (const auto& [type, status] : ours) {
    conditions.push_back({{"type", type}, {"status", status}, {"lastTransitionTime", now}});
  }
  return conditions;
}

Json container_statuses(const Object& pod, PodState state, const std::string& now, int restarts) {
  Json statuses = Json::array();
  for (const Json* container : kubeio::items_at(pod.json(), "spec.containers")) {
    Json status = {{"name", kubeio::text_at(*container, "name")},
                   {"image", kubeio::text_at(*container, "image")},
                   {"imageID", ""},
                   {"ready", state == PodState::ready},
                   {"restartCount", restarts}};
    if (state == PodState::succeeded) {
      status["state"]["terminated"] = {
          {"exitCode", 0}, {"reason", "Completed"}, {"startedAt", now}, {"finishedAt", now}};
    } else {
      status["state"]["running"]["startedAt"] = now;
    }
    statuses.push_back(std::move(status));
  }
  return statuses;
}

std::string pod_address(const Object& pod) {
  const std::size_t hash = std::hash<std::string>()(pod.uid());
  return "10.244." + std::to_string(hash / 254 % 256) + "." + std::to_string(hash % 254 + 1);
}

std::vector<SecretMount> secret_mounts(const Json& pod, const Json& container) {
  std::vector<SecretMount> mounts;
  for (const Json* mount : kubeio::items_at(container, "volumeMounts")) {
    for (const Json* volume : kubeio::items_at(pod, "volumes")) {
      if (kubeio::has(*volume, "secret") &&
          kubeio::text_at(*volume, "name") == kubeio::text_at(*mount, "name")) {
        mounts.push_back(
            {kubeio::text_at(*volume, "secret.secretName"), kubeio::text_at(*mount, "mountPath")});
      }
    }
  }
  return mounts;
}

}  // namespace

PodState state_of(const Object& pod, const Object& workload) {
  for (const char* list : {"spec.initContainers", "spec.containers"}) {
    for (const Json* container : kubeio::items_at(pod.json(), list)) {
      if (kubeio::text_at(*container, "image").find("fake") != std::string::npos) {
        return PodState::pending;
      }
    }
  }
  if (is_marked_unready(pod) || is_marked_unready(workload)) {
    return PodState::unready;
  }
  const auto& owners = pod.meta().owners;
  return !owners.empty() && owners.front().kind == "Job" ? PodState::succeeded : PodState::ready;
}

bool has_ended(const Object& pod) {
  return pod.text("status.phase") == "Succeeded" || pod.text("status.phase") == "Failed";
}

std::optional<kubeio::Write> report_state(const Object& pod, PodState state, Time now,
                                          int restarts) {
  const bool ready = state == PodState::ready;
  if (state == PodState::pending || has_ended(pod) ||
      (pod.text("status.phase") == phase_of(state) && is_ready(pod) == ready)) {
    return std::nullopt;
  }
  const std::string time = kubeio::format_time(now);
  Json status = {{"phase", phase_of(state)},
                 {"conditions", pod_conditions(pod, ready, time)},
                 {"containerStatuses", container_statuses(pod, state, time, restarts)}};
  if (pod.text("status.podIP").empty()) {
    status["startTime"] = time;
    status["podIP"] = pod_address(pod);
    status["podIPs"][0]["ip"] = pod_address(pod);
  }
  return patch_of(pod, kinds::k_pod, "status", std::move(status));
}

std::optional<kubeio::Write> finish_deletion(const Object& pod) {
  // The API server deletes in two steps, and sets the grace period to zero first. A request that is
  // cancelled in between leaves the Pod, so a Pod without finalizers is deleted again.
  if (kubeio::integer_at(pod.json(), "metadata.deletionGracePeriodSeconds") == 0 &&
      !pod.meta().finalizers.empty()) {
    return std::nullopt;
  }
  return kubeio::Write{.verb = kubeio::Verb::remove,
                       .ref = pod.ref(kinds::k_pod),
                       .body = Object(Json{{"gracePeriodSeconds", 0}}),
                       .if_uid = pod.uid()};
}

kubeio::Write bind_to(const Object& pod, const std::string& node) {
  return {.ref = pod.ref(kinds::k_pod),
          .subresource = "binding",
          .body = Object(Json{{"apiVersion", "v1"},
                              {"kind", "Binding"},
                              {"metadata", {{"name", pod.name()}, {"uid", pod.uid()}}},
                              {"target", {{"kind", "Node"}, {"name", node}}}})};
}

std::optional<AgentSpec> agent_spec(const Object& pod) {
  const Json& spec = kubeio::at(pod.json(), "spec");
  for (const Json* container : kubeio::items_at(spec, "containers")) {
    auto words = kubeio::texts_at(*container, "command");
    if (words.empty() || !("/" + words.front()).ends_with("/karmada-agent")) {
      continue;
    }
    words.erase(words.begin());
    const auto args = kubeio::texts_at(*container, "args");
    words.insert(words.end(), args.begin(), args.end());
    const std::string account = kubeio::text_at(spec, "serviceAccountName");
    return AgentSpec{
        .ns = pod.ns(),
        .service_account = account.empty() ? "default" : account,
        .args = words,
        .mounts = secret_mounts(spec, *container),
        .crashes = kubeio::text_at(*container, "image").find("crash") != std::string::npos};
  }
  return std::nullopt;
}

std::vector<std::string> local_args(const AgentSpec& spec, const std::string& folder) {
  std::vector<std::string> args = spec.args;
  for (auto& arg : args) {
    const std::size_t equals = arg.starts_with("-") ? arg.find('=') : std::string::npos;
    const std::size_t value = equals == std::string::npos ? 0 : equals + 1;
    for (const auto& mount : spec.mounts) {
      const std::string prefix = mount.path.ends_with('/') ? mount.path : mount.path + "/";
      if (arg.compare(value, prefix.size(), prefix) == 0) {
        arg.replace(value, prefix.size(), folder + "/" + mount.secret + "/");
        break;
      }
    }
  }
  return args;
}

}  // namespace sandbox
