#include "tests/simulation/member_controllers.hpp"

#include "kubeio/base/text.hpp"

namespace simulation {

using core::Verb;
using kubeio::contains;

MemberControllers::MemberControllers(World& world) : m_world(world) {
  for (const App& app : world.script.apps) {
    for (const Part& part : parts_of(app)) {
      m_parts.emplace_back(&app, part);
    }
  }
}

void MemberControllers::add_unmanaged_objects() {
  for (const App& app : m_world.script.apps) {
    for (const std::string& member : app.unmanaged_on) {
      const Part part = parts_of(app).back();
      m_world.write(member, {Verb::create, part.ref, "", template_of(app, part)});
    }
  }
}

void MemberControllers::on_change(const Change& change) {
  if (change.server == k_control_plane ||
      (change.before && change.after &&
       change.before->meta().generation == change.after->meta().generation)) {
    return;
  }
  for (const auto& [app, part] : m_parts) {
    if (part.ref != change.ref) {
      continue;
    }
    if (part.role == Part::Role::definition) {
      on_crd_change(*app, change.server, change.after.has_value());
    } else if (change.after) {
      start(*app, part, change.server, *change.after);
    }
  }
}

void MemberControllers::set_health(const App& app, const std::string& member, bool healthy) {
  if (app.kind != Kind::job) {
    report(app, parts_of(app).back(), member, healthy);
  }
}

void MemberControllers::end_application_failures() {
  m_are_failures_over = true;
  for (const auto& [app, part] : m_parts) {
    const bool has_status = part.role == Part::Role::workload || part.role == Part::Role::ingress;
    for (const Member& member : m_world.script.members) {
      if (has_status && !app->application_purge.empty() && app->kind != Kind::job) {
        report(*app, part, member.name, true);
      }
    }
  }
}

void MemberControllers::on_crd_change(const App& app, const std::string& member, bool exists) {
  m_world.after(0s, [this, &app, member, exists] {
    const ObjectRef local = local_object_ref(app);
    if (!exists) {
      m_world.write(member, {Verb::remove, local});
      m_world.write(member, {Verb::remove, workload_ref(app)});
    } else if (contains(app.local_objects_on, member)) {
      m_world.write(member, {Verb::create, local, "", bare_object(local)});
    }
  });
}

void MemberControllers::start(const App& app, const Part& part, const std::string& member,
                              const Object& copy) {
  const bool is_workload = part.role == Part::Role::workload;
  if (!is_workload && part.role != Part::Role::ingress) {
    return;
  }
  Duration delay = is_workload && contains(app.slow_on, member) ? m_world.random.between(20s, 70s)
                                                                : m_world.random.between(0s, 3s);
  if (app.kind == Kind::job) {
    delay = app.runs_for;
  }
  m_world.after(delay, [this, &app, &part, member, copy] {
    const auto now = m_world.server(member).get(part.ref);
    if (now && now->uid() == copy.uid() && now->meta().generation == copy.meta().generation) {
      report(app, part, member, true);
    }
  });
  if (is_workload && (app.kind == Kind::stateful_set || app.owns_volume)) {
    // An operator may be slow to create the PVC, but the PVC exists before the workload is healthy.
    m_world.after(delay / 2, [this, &app, member] { provision(app, member); });
  }
}

void MemberControllers::report(const App& app, const Part& part, const std::string& member,
                               bool healthy) {
  const Names& broken_on =
      part.role == Part::Role::ingress ? app.no_address_on : app.never_healthy_on;
  const bool is_broken =
      contains(broken_on, member) && (!m_are_failures_over || app.application_purge.empty());
  const auto copy = m_world.server(member).get(part.ref);
  if (const auto patch = copy ? status_patch(*copy, healthy && !is_broken) : std::nullopt) {
    m_world.write(member, {Verb::patch, part.ref, "status", *patch});
  }
}

void MemberControllers::provision(const App& app, const std::string& member) {
  core::MemoryServer& server = m_world.server(member);
  const ObjectRef claim = own_claim_ref(app);
  auto owner = server.get(workload_ref(app));
  if (!owner || server.get(claim) ||
      (app.has_replicas() && version_of(owner->json()).replicas == 0)) {
    return;
  }
  if (app.kind == Kind::database) {  // A database owns its PVC through a StatefulSet.
    const ObjectRef set{k_stateful_set, k_namespace, app.name + "-servers"};
    m_world.write(member, {Verb::create, set, "", bare_object(set, owner)});
    owner = server.get(set);
  }
  m_world.write(member, {Verb::create, claim, "",
                         bare_object(claim, app.owns_volume ? owner : std::nullopt)});
}

}  // namespace simulation
