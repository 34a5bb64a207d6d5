#include "sandbox/kubelet.hpp"

#include <algorithm>
#include <map>

#include "sandbox/agent_pod.hpp"
#include "sandbox/credentials.hpp"
#include "sandbox/kinds.hpp"
#include "sandbox/node.hpp"
#include "sandbox/sandbox.hpp"

namespace sandbox {
namespace {

using kubeio::ResourceType;
using Written = Result<std::optional<Object>>;

/// Whether `k_unready_annotation` on an object of this kind applies to the object's Pods.
bool is_workload(const std::string& api_version, const std::string& kind) {
  return (api_version == "apps/v1" && kind != "ControllerRevision") ||
         (api_version == "batch/v1" && kind == "Job");
}

class FakeKubelet {
 public:
  FakeKubelet(const PodHost& host, std::string pods_folder, std::string node, bool has_scheduler)
      : m_host(host),
        m_pods_folder(std::move(pods_folder)),
        m_node(std::move(node)),
        m_has_scheduler(has_scheduler),
        m_registrations(registrations(m_node, host.runtime.loop.now())) {
    // A killed kubelet may have left mounted Secrets behind.
    std::ignore = remove_folder(m_pods_folder);
    register_from(0);
    for (const auto* type : {&kinds::k_node, &kinds::k_pod, &kinds::k_service, &kinds::k_claim,
                             &kinds::k_volume, &kinds::k_storage_class}) {
      list_and_watch({.type = *type}, *type);
    }
    for (const auto* type : {&kinds::k_deployment, &kinds::k_replica_set, &kinds::k_stateful_set,
                             &kinds::k_daemon_set, &kinds::k_job}) {
      list_and_watch({.type = *type, .metadata_only = true}, *type);
    }
  }

  /// Stops every agent gracefully, so that it can release its Lease.
  void shut_down() {
    m_watches.clear();
    m_objects.clear();
    for (auto& entry : m_agents) {
      entry.second.set_desired_spec(std::nullopt);
    }
    std::ignore = m_host.runtime.loop.run_until([&] {
      return std::all_of(m_agents.begin(), m_agents.end(),
                         [](const auto& entry) { return entry.second.is_finished(); });
    });
  }

 private:
  struct Watched {
    const ResourceType* type = nullptr;
    Object object;
    kubeio::CancelHandle write;  ///< The request in flight, or the timer of its retry.
  };

  void register_from(std::size_t index) {
    if (index == m_registrations.size()) {
      return;
    }
    m_registration = m_host.api.write(m_registrations[index], [this, index](const Written& reply) {
      if (reply || reply.error().status == 409) {
        register_from(index + 1);
        return;
      }
      log_write_error(m_registrations[index].ref, reply.error());
      m_registration = m_host.runtime.loop.after(1s, [this, index] { register_from(index); });
    });
  }

  void log_write_error(const kubeio::ObjectRef& ref, const Error& error) const {
    m_host.runtime.say("cannot write " + kubeio::describe(ref) + ": " + error.cause);
  }

  void list_and_watch(const kubeio::Query& query, const ResourceType& type) {
    const kubeio::WatchHandler handler{
        .on_list = [this, &type](const std::vector<Object>& objects) { replace(type, objects); },
        .on_change = [this, &type](
                         const Object& object,
                         bool deleted) { deleted ? forget(object.uid()) : observe(type, object); },
        .on_error = [this](const Error& error) { m_host.runtime.say(error.cause); }};
    m_watches.push_back(m_host.api.list_and_watch(query, handler));
  }

  void replace(const ResourceType& type, const std::vector<Object>& objects) {
    std::set<std::string> gone;
    for (const auto& [uid, watched] : m_objects) {
      if (watched.type == &type) {
        gone.insert(uid);
      }
    }
    for (const auto& object : objects) {
      gone.erase(object.uid());
      observe(type, object);
    }
    for (const auto& uid : gone) {
      forget(uid);
    }
  }

  void observe(const ResourceType& type, const Object& object) {
    Watched& watched = m_objects[object.uid()];
    const bool concerns_others =
        watched.type == nullptr || is_marked_unready(watched.object) != is_marked_unready(object);
    watched = {.type = &type, .object = object};
    if (&type == &kinds::k_pod) {
      run_agent(object);
    }
    sync(object.uid());
    if (concerns_others && is_workload(type.api_version, type.kind)) {
      sync_all(kinds::k_pod, m_pod_sync);
    } else if (concerns_others && &type == &kinds::k_storage_class) {
      sync_all(kinds::k_claim, m_claim_sync);
    }
  }

  void forget(const std::string& uid) {
    m_objects.erase(uid);
    if (const auto agent = m_agents.find(uid); agent != m_agents.end()) {
      agent->second.set_desired_spec(std::nullopt);
      on_agent_change(uid);
    }
  }

  void run_agent(const Object& pod) {
    const std::string& uid = pod.uid();
    const auto spec = agent_spec(pod);
    if (!spec || pod.text("spec.nodeName") != m_node) {
      return;
    }
    const auto agent = m_agents.try_emplace(uid, m_host, m_pods_folder + "/" + uid,
                                            [this, uid] { on_agent_change(uid); });
    const bool is_wanted =
        !pod.is_terminating() && !has_ended(pod) && state_of(pod, pod) != PodState::pending;
    agent.first->second.set_desired_spec(is_wanted ? spec : std::nullopt);
  }

  void on_agent_change(const std::string& uid) {
    if (const auto pod = m_objects.find(uid); pod != m_objects.end()) {
      pod->second.write.reset();
      sync(uid);
    }
    m_sweep = m_host.runtime.loop.after(0s, [this] {
      std::erase_if(m_agents, [&](const auto& entry) {
        return entry.second.is_finished() && !m_objects.contains(entry.first);
      });
    });
  }

  /// Syncs all objects of a type after a short delay, so that a burst of changes causes one pass.
  void sync_all(const ResourceType& type, kubeio::CancelHandle& timer) {
    if (timer) {
      return;
    }
    timer = m_host.runtime.loop.after(10ms, [this, &type, &timer] {
      for (const auto& [uid, watched] : m_objects) {
        if (watched.type == &type && !watched.write) {
          sync(uid);
        }
      }
      timer.reset();
    });
  }

  void sync(const std::string& uid) {
    const auto write = next_write(m_objects.at(uid));
    if (!write) {
      m_objects.at(uid).write.reset();
      return;
    }
    // If the object changes meanwhile, `observe` replaces the entry, which cancels this request or
    // its retry.
    m_objects.at(uid).write =
        m_host.api.write(*write, [this, uid, ref = write->ref](const Written& reply) {
          if (reply) {
            return;
          }
          if (reply.error().status != 409 && reply.error().status != 404) {
            log_write_error(ref, reply.error());
          }
          m_objects.at(uid).write = m_host.runtime.loop.after(1s, [this, uid] { sync(uid); });
        });
  }

  [[nodiscard]] std::optional<kubeio::Write> next_write(const Watched& watched) const {
    const Object& object = watched.object;
    if (watched.type == &kinds::k_pod) {
      return next_pod_write(object);
    }
    if (watched.type == &kinds::k_claim && object.text("spec.volumeName").empty()) {
      const Object* storage_class = find_class(object.text("spec.storageClassName"));
      return storage_class == nullptr ? std::nullopt : provision(object, *storage_class);
    }
    if (watched.type == &kinds::k_volume) {
      return reclaim(object);
    }
    if (watched.type == &kinds::k_service) {
      return assign_address(object);
    }
    return watched.type == &kinds::k_node && object.name() == m_node ? untaint(object)
                                                                     : std::nullopt;
  }

  [[nodiscard]] std::optional<kubeio::Write> next_pod_write(const Object& pod) const {
    const std::string& node = pod.text("spec.nodeName");
    if (node.empty() && !m_has_scheduler && !pod.is_terminating()) {
      return bind_to(pod, m_node);
    }
    if (node != m_node) {
      return std::nullopt;
    }
    const auto agent = m_agents.find(pod.uid());
    const bool is_agent = agent != m_agents.end();
    if (pod.is_terminating()) {
      return is_agent && !agent->second.is_finished() ? std::nullopt : finish_deletion(pod);
    }
    const Object* workload = find_workload(pod);
    if (workload == nullptr) {
      return std::nullopt;
    }
    PodState state = state_of(pod, *workload);
    if (is_agent && !agent->second.is_up()) {
      state = pod.text("status.phase") == "Running" ? PodState::unready : PodState::pending;
    }
    return report_state(pod, state, m_host.runtime.loop.now(),
                        is_agent ? agent->second.restarts() : 0);
  }

  /// Returns the Pod's topmost owner, or null until the watches have delivered that owner. Only the
  /// topmost owner counts, because a ReplicaSet keeps an annotation that was removed from its
  /// Deployment.
  [[nodiscard]] const Object* find_workload(const Object& pod) const {
    const Object* workload = &pod;
    for (int depth = 0; depth < 2 && !workload->meta().owners.empty(); ++depth) {
      const kubeio::Owner& owner = workload->meta().owners.front();
      if (!is_workload(owner.api_version, owner.kind)) {
        break;
      }
      const auto found = m_objects.find(owner.uid);
      if (found == m_objects.end()) {
        return nullptr;
      }
      workload = &found->second.object;
    }
    return workload;
  }

  [[nodiscard]] const Object* find_class(const std::string& name) const {
    for (const auto& [uid, watched] : m_objects) {
      if (watched.type == &kinds::k_storage_class && watched.object.name() == name) {
        return &watched.object;
      }
    }
    return nullptr;
  }

  const PodHost& m_host;
  std::string m_pods_folder;
  std::string m_node;
  bool m_has_scheduler;
  std::vector<kubeio::Write> m_registrations;
  std::map<std::string, Watched> m_objects;  ///< Keyed by UID.
  std::map<std::string, AgentPod> m_agents;  ///< Keyed by the Pod's UID.
  std::vector<kubeio::CancelHandle> m_watches;
  kubeio::CancelHandle m_registration;
  kubeio::CancelHandle m_pod_sync;
  kubeio::CancelHandle m_claim_sync;
  kubeio::CancelHandle m_sweep;
};

}  // namespace

Result<> run_kubelet(const Runtime& runtime, const Folder& folder, const std::string& member) {
  const auto config = require_config(folder);
  if (!config) {
    return fail(config.error());
  }
  const auto cluster = std::find_if(config->clusters.begin() + 1, config->clusters.end(),
                                    [&](const Cluster& one) { return one.name == member; });
  if (cluster == config->clusters.end()) {
    return kubeio::fail_usage("the sandbox has no member named " + member);
  }
  const auto connection = admin_connection(folder, member, cluster->port);
  const auto musterctl = own_program();
  if (!connection || !musterctl) {
    return fail(connection ? musterctl.error() : connection.error());
  }
  const auto api = runtime.connect(*connection);
  const PodHost host{.runtime = runtime,
                     .api = *api,
                     .member = {.server = connection->server, .ca = connection->ca},
                     .musterctl = *musterctl,
                     .extra_args = config->agent_args,
                     .log = folder.log(member + "-agent")};
  FakeKubelet kubelet(host, folder.pods(member), node_name(member), has_scheduler(*config));
  std::ignore = runtime.loop.run_until([] { return false; });
  kubelet.shut_down();
  return {};
}

}  // namespace sandbox
