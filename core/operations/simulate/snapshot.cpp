#include "core/operations/simulate/snapshot.hpp"

#include <algorithm>
#include <set>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/removal/data.hpp"
#include "core/removal/volume_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

SimulatedTemplate::Startup startup_of(const Binding& binding, const Interpreter& interpreter,
                                      const Object& resource) {
  Json fresh = resource.json();
  fresh.erase("status");
  if (!interpreter.is_healthy || interpreter.is_healthy(Object(std::move(fresh))).value_or(false)) {
    return SimulatedTemplate::Startup::instant;
  }
  const auto is_healthy = [](const AggregatedStatusItem& one) {
    return one.health == Health::healthy;
  };
  const auto& reports = binding.aggregated_status;
  return reports.empty() || std::any_of(reports.begin(), reports.end(), is_healthy)
             ? SimulatedTemplate::Startup::gradual
             : SimulatedTemplate::Startup::never;
}

class SnapshotTaker {
 public:
  SnapshotTaker(View& view, const std::vector<std::string>& members, OutageSnapshot& snapshot)
      : m_view(view), m_members(members), m_snapshot(snapshot) {}

  Plan take() {
    // The time is rounded down to whole seconds, like the timestamps in objects. Otherwise a
    // timeout would seem to end early.
    m_snapshot = {
        .taken = std::chrono::floor<std::chrono::seconds>(m_view.server_time(k_control_plane))};
    for (const Object& cluster : copy_all(kinds::k_cluster)) {
      m_snapshot.fleet.push_back(read_cluster(cluster));
    }
    for (const ResourceType& type :
         {kinds::k_namespace, kinds::k_work, kinds::k_policy, kinds::k_cluster_policy,
          kinds::k_override, kinds::k_cluster_override, kinds::k_taint_policy,
          kinds::k_customization, kinds::k_interpreter_webhook}) {
      copy_all(type);
    }
    Objects bindings = copy_all(kinds::k_binding);
    const Objects global = copy_all(kinds::k_cluster_binding);
    bindings.insert(bindings.end(), global.begin(), global.end());
    if (const auto discovery = m_view.discovery(k_control_plane); discovery.is_present()) {
      m_snapshot.discovery = **discovery;
    } else {
      m_plan.require(discovery.unknown());
    }
    if (m_plan.is_settled()) {
      for (const Object& binding : bindings) {
        add_template(read_binding(binding));
      }
      remove_member_access();
    }
    return m_plan;
  }

 private:
  Objects copy_all(const ResourceType& type) {
    // With `ReadMode::sampled`, a change does not restart the snapshot, which would otherwise never
    // finish on a busy control plane.
    const auto objects = m_view.list(k_control_plane, {type}, ReadMode::sampled);
    if (objects.is_present()) {
      m_snapshot.objects.emplace_back(type, *objects);
      return *objects;
    }
    // Two lists are optional. Older versions of Karmada have no ClusterTaintPolicy API. Propagation
    // policies are read only for the annotation that allows deleting volumes, so the user need not
    // be allowed to list them.
    const Error& error = objects.unknown().error;
    const bool is_missing_api =
        type == kinds::k_taint_policy && error.reason == kubeio::k_no_such_api;
    const bool is_policy = type == kinds::k_policy || type == kinds::k_cluster_policy;
    const bool is_denied_policy = is_policy && kubeio::is_denied(error);
    if (!is_missing_api && !is_denied_policy) {
      m_plan.require(objects.unknown());
    }
    return {};
  }

  template <class T>
  bool require_present(const Observed<T>& seen) {
    if (seen.is_unknown()) {
      m_plan.require(seen.unknown());
    }
    return seen.is_present();
  }

  /// Returns the Work with the condition `OwnsVolumes`, as musterctl's agent would report it. Only
  /// a custom resource on a Ready member that has the outage is looked up.
  Object with_volumes(const Object& work) {
    const Cluster* member = find_cluster(m_snapshot.fleet, cluster_of_work(work.ns()));
    if (member == nullptr || !member->is_ready() || !kubeio::contains(m_members, member->name)) {
      return work;
    }
    const auto manifest = first_manifest(work);
    if (!manifest || is_built_in(manifest->text("apiVersion"))) {
      return work;
    }
    const auto volumes = removal::volumes_of(
        m_view, removal::connect_to_member(m_view, *member, removal::MemberAccess::optional), work,
        *manifest);
    const auto condition =
        volumes.is_present() ? removal::volumes_condition(*manifest, *volumes, {}, m_snapshot.taken)
                             : std::nullopt;
    Json json = work.json();
    if (condition) {
      set_condition(json["status"], *condition);
    }
    return Object(std::move(json));
  }

  /// The simulation has no member API servers, so core/removal has to learn everything from the
  /// Works. This copies volume ownership into the Works, and removes each Cluster's
  /// `spec.secretRef`.
  void remove_member_access() {
    for (auto& [type, objects] : m_snapshot.objects) {
      for (Object& object : objects) {
        if (type == kinds::k_work) {
          object = with_volumes(object);
        } else if (type == kinds::k_cluster) {
          Json json = object.json();
          json["spec"].erase("secretRef");
          object = Object(std::move(json));
        }
      }
    }
  }

  /// Copies a custom kind's CRD, which tells whether the kind has a status.
  void copy_definition(const ResourceType& type) {
    if (type.group().find('.') == std::string::npos || !m_types.insert(resource_key(type)).second) {
      return;
    }
    const auto definition = m_view.get(k_control_plane, crd_ref(type), ReadMode::once);
    if (require_present(definition)) {
      m_snapshot.objects.emplace_back(kinds::k_crd, Objects{*definition});
    }
  }

  void add_template(const Binding& binding) {
    const TemplateRef& ref = binding.resource;
    SimulatedTemplate& simulated = m_snapshot.templates[describe_template(ref)];
    simulated.is_affected = std::any_of(m_members.begin(), m_members.end(), [&](const auto& name) {
      return kubeio::contains(k_bindings_by_cluster.keys(binding.object), name) ||
             m_view.get(k_control_plane, work_ref(name, binding), ReadMode::watch_all).is_present();
    });
    const auto type = m_view.type_of(k_control_plane, ref.api_version, ref.kind);
    const auto resource = template_of(m_view, binding);
    if (!require_present(type) || !require_present(resource)) {
      return;
    }
    m_snapshot.objects.emplace_back(*type, Objects{*resource});
    copy_definition(*type);
    const auto interpreter = interpreter_for(m_view, ref.api_version, ref.kind);
    if (const std::string why = why_placement_is_unknown(binding); !why.empty()) {
      simulated.obstacle = why;
    } else if (interpreter.is_unknown() && interpreter.unknown().error.reason == k_unsupported) {
      simulated.obstacle = interpreter.unknown().error.cause;
    } else if (require_present(interpreter)) {
      simulated.startup = startup_of(binding, *interpreter, *resource);
    }
  }

  View& m_view;
  const std::vector<std::string>& m_members;
  OutageSnapshot& m_snapshot;
  std::set<std::string> m_types;
  Plan m_plan;
};

}  // namespace

Plan take_outage_snapshot(View& view, const std::vector<std::string>& members,
                          OutageSnapshot& snapshot) {
  return SnapshotTaker(view, members, snapshot).take();
}

}  // namespace core
