#include "sandbox/workloads.hpp"

#include "kubeio/text.hpp"

namespace sandbox {
namespace {

/// Servers leave out a count of zero, and a null removes one.
Json count(std::int64_t value) {
  return value == 0 ? Json() : Json(value);
}

Json available_condition(const Object& deployment, bool available, Time now) {
  const std::string status = available ? "True" : "False";
  for (const Json* condition : kubeio::items_at(deployment.json(), "status.conditions")) {
    if (kubeio::text_at(*condition, "type") == "Available" &&
        kubeio::text_at(*condition, "status") == status) {
      return *condition;
    }
  }
  return {{"type", "Available"},
          {"status", status},
          {"reason", available ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable"},
          {"lastUpdateTime", kubeio::format_time(now)},
          {"lastTransitionTime", kubeio::format_time(now)}};
}

Json workload_status(const Object& object, bool up, Time now) {
  const std::string& kind = object.text("kind");
  const std::int64_t wanted = kubeio::integer_at(object.json(), "spec.replicas", 1);
  const std::int64_t ready = up ? wanted : 0;
  Json status = {{"observedGeneration", object.meta().generation},
                 {"replicas", wanted},
                 {"readyReplicas", count(ready)},
                 {"availableReplicas", count(ready)}};
  if (kind == "Deployment") {
    status["replicas"] = count(wanted);
    status["updatedReplicas"] = count(wanted);
    status["unavailableReplicas"] = count(wanted - ready);
    status["conditions"] = Json::array({available_condition(object, ready == wanted, now)});
  } else if (kind == "StatefulSet") {
    status["availableReplicas"] = ready;
    status["currentReplicas"] = count(wanted);
    status["updatedReplicas"] = count(wanted);
  } else {
    status["fullyLabeledReplicas"] = count(wanted);
  }
  return status;
}

Json service_status(const Object& service, bool up) {
  Json ingress;
  if (up) {
    // From the range reserved for documentation, which leads nowhere.
    const std::size_t host = std::hash<std::string>()(service.uid()) % 254 + 1;
    ingress.push_back({{"ip", "203.0.113." + std::to_string(host)}, {"ipMode", "VIP"}});
  }
  return {{"loadBalancer", {{"ingress", ingress}}}};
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

std::optional<Object> status_patch(const Object& object, bool pods_are_up, Time now) {
  const bool is_service = object.text("kind") == "Service";
  if (is_service && object.text("spec.type") != "LoadBalancer") {
    return std::nullopt;
  }
  const bool up = pods_are_up && object.annotation(k_unready_annotation) != "true";
  const Json status = is_service ? service_status(object, up) : workload_status(object, up, now);
  const Json& seen = kubeio::at(object.json(), "status");
  Json patched = seen;
  patched.merge_patch(status);
  if (patched == seen) {
    return std::nullopt;
  }
  return Object(Json{{"metadata", {{"resourceVersion", object.meta().resource_version}}},
                     {"status", status}});
}

Object ready_node(const std::string& name, Time now) {
  const Json resources = {
      {"cpu", "16"}, {"memory", "64Gi"}, {"ephemeral-storage", "100Gi"}, {"pods", "110"}};
  const Json ready = {{"type", "Ready"},
                      {"status", "True"},
                      {"reason", "KubeletReady"},
                      {"lastTransitionTime", kubeio::format_time(now)}};
  return Object(Json{{"apiVersion", "v1"},
                     {"kind", "Node"},
                     {"metadata", {{"name", name}, {"labels", {{"kubernetes.io/hostname", name}}}}},
                     {"status",
                      {{"capacity", resources},
                       {"allocatable", resources},
                       {"conditions", Json::array({ready})}}}});
}

std::optional<AgentSpec> agent_spec(const Object& deployment) {
  const Json& pod = kubeio::at(deployment.json(), "spec.template.spec");
  for (const Json* container : kubeio::items_at(pod, "containers")) {
    auto words = kubeio::texts_at(*container, "command");
    if (words.empty() || !("/" + words.front()).ends_with("/karmada-agent")) {
      continue;
    }
    words.erase(words.begin());
    const auto args = kubeio::texts_at(*container, "args");
    words.insert(words.end(), args.begin(), args.end());
    const std::string account = kubeio::text_at(pod, "serviceAccountName");
    return AgentSpec{
        .ns = deployment.ns(),
        .service_account = account.empty() ? "default" : account,
        .args = words,
        .mounts = secret_mounts(pod, *container),
        .pod_template = kubeio::to_text(kubeio::at(deployment.json(), "spec.template"))};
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
