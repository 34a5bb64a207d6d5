#include "tests/simulation/history.hpp"

#include "core/api/kinds.hpp"

namespace simulation {

namespace kinds = core::kinds;

History::History(World& world) : m_world(world) {
  for (const App& app : world.script.apps) {
    for (const Part& part : parts_of(app)) {
      PartHistory& history = parts.emplace(part.ref.name, PartHistory{app, part}).first->second;
      for (const Member& member : world.script.members) {
        history.copies.try_emplace(member.name);
      }
    }
  }
  for (const Member& member : world.script.members) {
    clusters.try_emplace(member.name);
  }
}

PartHistory* History::record(const Change& change) {
  const ResourceType& type = change.ref.type;
  if (type == kinds::k_cluster) {
    record_cluster(change);
    return nullptr;
  }
  if (change.server != k_control_plane) {
    record_member(change);
  }
  const Object& object = change.after ? *change.after : change.before.value();
  const bool is_binding = type == kinds::k_binding || type == kinds::k_cluster_binding;
  const auto found = parts.find(type == kinds::k_work ? manifest_name_of(object)
                                : is_binding          ? object.text("spec.resource.name")
                                                      : object.name());
  if (found == parts.end() ||
      (type != kinds::k_work && !is_binding && type != found->second.part.ref.type)) {
    return nullptr;
  }
  PartHistory& history = found->second;
  if (type == kinds::k_work) {
    record_work(history, change);
  } else if (change.server != k_control_plane) {
    const bool is_managed_copy = change.after && is_managed(object);
    const bool is_up = is_managed_copy && is_healthy(object);
    CopyHistory& copy_history = history.copies.at(change.server);
    copy_history.healthy.set(is_up ? std::optional(version_of(object.json())) : std::nullopt,
                             now());
    copy_history.was_unhealthy = copy_history.was_unhealthy || (is_managed_copy && !is_up);
  } else {
    // The binding is read after a write to the template too, because the garbage collector's
    // deletion of the binding is not reported as a `Change`.
    history.binding_spec.set(
        read_binding_spec(m_world.control_plane().get(binding_of(history.part.ref))), now());
    if (!is_binding) {
      history.revision.set(version_of(object.json()).revision, now());
    }
  }
  return &history;
}

const PartHistory* History::find(const App& app, Part::Role role) const {
  for (const auto& [name, history] : parts) {
    if (&history.app == &app && history.part.role == role) {
      return &history;
    }
  }
  return nullptr;
}

void History::record_cluster(const Change& change) {
  ClusterHistory& cluster = clusters.at(change.ref.name);
  const Object object = change.after.value_or(Object());
  const auto taints = kubeio::items_at(object.json(), "spec.taints");
  const auto is_no_execute = [](const Json* taint) {
    return kubeio::text_at(*taint, "effect") == "NoExecute";
  };
  cluster.has_no_execute_taint.set(std::any_of(taints.begin(), taints.end(), is_no_execute), now());
  cluster.is_ready.set(is_ready(object), now());
  cluster.is_terminating_or_gone = !change.after || object.is_terminating();
  const auto fleet = m_world.control_plane().list({kinds::k_cluster});
  const auto size = std::ssize(fleet);
  const auto unready = size - std::count_if(fleet.begin(), fleet.end(), is_ready);
  most_are_ready.set(unready < size && (unready < 3 || unready * 100 < 55 * size), now());
}

void History::record_work(PartHistory& history, const Change& change) {
  const Object& work = change.after ? *change.after : change.before.value();
  CopyHistory& copy_history = history.copies.at(cluster_of(work));
  const bool is_temporary = !work.annotation("musterctl.karmada.io/stands-in-for").empty();
  if (!is_temporary) {
    copy_history.work.set(read_work_state(change.after), now());
  }
  if (!is_temporary && !change.before) {
    // A controller with a stale cache can create a Work for a Cluster that is already deleted. Such
    // a Work was never wanted, so the member counts as released.
    copy_history.is_released = clusters.at(cluster_of(work)).is_terminating_or_gone;
  }
  if (change.verb == core::Verb::remove && !work.meta().finalizers.empty()) {
    copy_history.has_terminating_work.set(true, now());
  }
  if (!change.after) {
    // While a Work is being recreated, the object also has a temporary Work. The Work that remains
    // may be terminating.
    const auto others = m_world.control_plane().list({kinds::k_work, work.ns()});
    const auto has_terminating_work = [&](const Object& other) {
      return other.is_terminating() && manifest_name_of(other) == history.name();
    };
    copy_history.has_terminating_work.set(
        std::any_of(others.begin(), others.end(), has_terminating_work), now());
  }
}

void History::record_member(const Change& change) {
  for (const App& app : m_world.script.apps) {
    if (app.owns_volume) {
      const auto claim = m_world.server(change.server).get(own_claim_ref(app));
      parts.at(app.name).copies.at(change.server).owns_claim.set(claim.has_value(), now());
    }
  }
}

}  // namespace simulation
