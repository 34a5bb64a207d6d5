#include "core/operations/attach/adoption.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// An object on the member that has the kind and name of a resource template, but no Work yet.
struct AdoptionCandidate {
  std::string description;
  Object live;
  /// The object's own binding, and those of the workloads that depend on the object. Empty for a
  /// Namespace, which is propagated to every cluster without a binding.
  std::vector<Binding> bindings;
};

/// Whether another control plane still manages the object: Karmada's label and annotation on the
/// object name a cluster whose ServiceAccount is still on the member, and that ServiceAccount does
/// not list this attachment.
Required<bool> is_managed_by_other_control_plane(View& view, const ClusterRegisterOptions& options,
                                                 const Object& live) {
  const std::string managing_cluster =
      cluster_of_work(live.annotation(k_work_namespace_annotation));
  if (live.label(k_managed_label) != "true" || managing_cluster.empty()) {
    return false;
  }
  const auto control_plane_id = cluster_id(view, k_control_plane);
  const auto accounts = view.list(
      options.member, {.type = kinds::k_service_account, .metadata_only = true}, ReadMode::once);
  if (const Unknown* unknown = first_unknown(control_plane_id, accounts)) {
    return *unknown;
  }
  const std::string name = CredentialRefs(managing_cluster, options.ns).account.name;
  return std::any_of(accounts->begin(), accounts->end(), [&](const Object& account) {
    return account.name() == name && !serves(account, {*control_plane_id, options.name});
  });
}

Error managed_elsewhere_error(const ClusterRegisterOptions& options, const std::string& object,
                              ErrorKind kind) {
  return {.kind = kind,
          .cluster = options.name,
          .object = object,
          .cause = "another control plane still manages it",
          .next =
              "detach the member from that control plane with --keep-workloads, and run the same "
              "command again"};
}

/// Claims the member object that the manifest names, if it exists, and then waits until the Work
/// has been applied to it. A suspended Work is not waited for.
Plan adopt_one(View& view, const ClusterRegisterOptions& options, const Work& work,
               const Object& manifest) {
  const auto found = find_on_member(view, options.member, manifest, ReadMode::watch_all);
  if (!is_active(found)) {
    return found.is_unknown() ? Plan::awaiting(found.unknown()) : Plan();
  }
  const Object& live = *found->live;
  if (!is_managed_by(live, work)) {
    const auto is_taken = is_managed_by_other_control_plane(view, options, live);
    if (is_taken.is_unknown()) {
      return Plan::awaiting(is_taken.unknown());
    }
    return *is_taken ? Plan::failing(managed_elsewhere_error(options, describe(found->ref),
                                                             ErrorKind::failed))
                     : Plan::of(claim_for_work(options.member, *found, work));
  }
  if (work.suspended || live.label(k_work_id_label) == manifest.label(k_work_id_label)) {
    return {};
  }
  const auto applied = find_condition(work.object, k_applied_condition);
  // Karmada can never update a claim whose storage class the member has filled in.
  if (applied && applied->status == "False" &&
      applied->message.find("is invalid") != std::string::npos) {
    return {.notes = {
                {Note::Kind::warning, options.name, describe(found->ref),
                 "the object is adopted, but the member rejects its update: " + applied->message}}};
  }
  return Plan::waiting(
      {.cluster = options.name,
       .object = describe(found->ref),
       .cause = "it is marked for adoption, but its Work has not been applied to it yet" +
                (applied && applied->status != "True" ? ": " + applied->message : ""),
       .next = "run the same command again"});
}

/// Adopts the objects of the member's existing Works, and returns the descriptions of their
/// manifests.
std::set<std::string> adopt_for_works(View& view, Plan& plan,
                                      const ClusterRegisterOptions& options) {
  const auto works = view.list(k_control_plane, {kinds::k_work, execution_namespace(options.name)},
                               ReadMode::watch);
  if (works.is_unknown()) {
    plan.await(works.unknown());
    return {};
  }
  std::set<std::string> with_work;
  for (const Object& object : *works) {
    const Work work = read_work(object);
    for (const Object& manifest : object.is_terminating() ? Objects() : work.manifests) {
      with_work.insert(describe_manifest(manifest));
      plan.merge(is_impersonator_work(work) ? Plan() : adopt_one(view, options, work, manifest));
    }
  }
  return with_work;
}

/// The templates that are expected to be propagated with a workload. There are none if the user may
/// not read them, or if the workload's kind cannot be interpreted here. A dependency is then
/// adopted only if it already has a binding.
Objects expected_dependency_templates(View& view, Plan& plan, const Binding& parent) {
  // Karmada's controllers may know of no dependencies where our interpreter does, as for a
  // FlinkDeployment. They then never list any.
  if (parent.propagate_deps && !parent.clusters.empty() && !has_dependency_list(parent)) {
    const Time limit = view.since("no dependencies listed by " + describe(parent.ref())) + 10s;
    if (view.now() >= limit) {
      return {};
    }
    plan.requeue_by(limit);
  }
  const auto dependencies = dependency_templates_of(view, parent);
  if (dependencies.is_pending() ||
      (dependencies.has_failed() && kubeio::is_transient(dependencies.unknown().error))) {
    plan.await(dependencies.unknown());
  }
  return dependencies.is_present() ? *dependencies : Objects();
}

/// Looks on the member for the template of every binding, for the dependencies of the workloads
/// among those, and for every Namespace that is propagated automatically. It skips the objects in
/// `with_work`, which have a Work already.
std::vector<AdoptionCandidate> find_adoption_candidates(View& view, Plan& plan,
                                                        const ClusterRegisterOptions& options,
                                                        const std::set<std::string>& with_work) {
  std::vector<AdoptionCandidate> candidates;
  std::map<std::string, std::size_t> positions;  // In `candidates`, by description.
  // Returns whether the member has the object or a Work for it.
  const auto look_for = [&](const TemplateRef& ref, const Binding* binding) {
    const Object wanted(Json{{"apiVersion", ref.api_version},
                             {"kind", ref.kind},
                             {"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}});
    const std::string description = describe_manifest(wanted);
    if (with_work.contains(description)) {
      return true;
    }
    const auto found = find_on_member(view, options.member, wanted, ReadMode::watch_all);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    }
    if (!is_active(found)) {
      return false;
    }
    const auto [position, is_new] = positions.emplace(description, candidates.size());
    if (is_new) {
      candidates.push_back({description, *found->live});
    }
    if (binding != nullptr) {
      candidates[position->second].bindings.push_back(*binding);
    }
    return true;
  };
  for (const ResourceType& type :
       {kinds::k_namespace, kinds::k_binding, kinds::k_cluster_binding}) {
    const auto objects = view.list(k_control_plane, {type}, ReadMode::watch_all);
    if (objects.is_unknown()) {
      plan.await(objects.unknown());
      continue;
    }
    for (const Object& object : *objects) {
      if (type != kinds::k_namespace && !object.is_terminating()) {
        const Binding binding = read_binding(object);
        // A dependency gets its binding only some time after the workload is first scheduled.
        if (look_for(binding.resource, &binding)) {
          for (const Object& dependency : expected_dependency_templates(view, plan, binding)) {
            look_for(template_ref(dependency), &binding);
          }
        }
      } else if (type == kinds::k_namespace && is_auto_propagated(object)) {
        look_for({type.api_version, type.kind, "", object.name()}, nullptr);
      }
    }
  }
  return candidates;
}

/// Whether the cluster is a target of the binding, or the scheduler is about to make it one.
bool is_or_will_be_target(View& view, Plan& plan, const Binding& binding, const Fleet& fleet,
                          const std::string& cluster) {
  if (find_target(binding.destinations(), cluster) != nullptr) {
    return true;
  }
  const Settings settings;
  const auto state = read_binding_state(view, binding, fleet, settings);
  if (state.is_unknown()) {
    plan.await(state.unknown());
    return false;
  }
  const ScheduleRequest& schedule_request = state->schedule_request;
  // The scheduler does not move divided replicas that are all assigned just because a cluster has
  // joined.
  const bool is_open = !schedule_request.is_divided() ||
                       total_replicas(schedule_request.current) < schedule_request.replicas;
  return state->is_scheduled_here && is_open &&
         find_target(state->schedule(schedule_request).targets, cluster) != nullptr;
}

/// Whether the binding will get a Work for the cluster, through its own placement or as a
/// dependency of another binding (`spec.requiredBy`).
bool will_get_work(View& view, Plan& plan, const Binding& binding, const Fleet& fleet,
                   const std::string& cluster) {
  const auto follows = [&](const BindingSnapshot& requirer) {
    const auto parent = view.get(k_control_plane, requirer.ref(), ReadMode::watch_all);
    return parent.is_present() &&
           is_or_will_be_target(view, plan, read_binding(*parent), fleet, cluster);
  };
  return is_or_will_be_target(view, plan, binding, fleet, cluster) ||
         std::any_of(binding.required_by.begin(), binding.required_by.end(), follows);
}

/// The clusters, without the not-ready and unreachable taints that the new member has for a moment
/// after it joins.
Fleet without_startup_taints(Fleet fleet, const std::string& name) {
  for (Cluster& cluster : fleet) {
    std::erase_if(cluster.taints, [&](const Taint& taint) {
      return cluster.name == name && taint.is_for_health();
    });
  }
  return fleet;
}

/// `claimed` collects the objects that the phase claims, because a claimed object looks like any
/// other managed object afterwards.
Plan adopt(View& view, const ClusterRegisterOptions& options, std::set<std::string>& claimed) {
  Plan plan;
  const auto with_work = adopt_for_works(view, plan, options);
  const auto candidates = find_adoption_candidates(view, plan, options, with_work);
  for (const Step& claim : plan.steps) {
    claimed.insert(describe(claim.write.ref));
  }
  const auto clusters = read_fleet(view);
  if (clusters.is_unknown()) {
    return plan.await(clusters.unknown());
  }
  const Fleet fleet = without_startup_taints(*clusters, options.name);
  const auto is_placed_here = [&](const Binding& binding) {
    return will_get_work(view, plan, binding, fleet, options.name);
  };
  for (const auto& [description, live, bindings] : candidates) {
    if (bindings.empty() || std::any_of(bindings.begin(), bindings.end(), is_placed_here)) {
      plan.waits.push_back({.cluster = options.name,
                            .object = description,
                            .cause = "it cannot be adopted until its Work has been created",
                            .next = "check that the control plane's controllers are running, and "
                                    "run the same command again"});
    } else {
      plan.notes.push_back(
          {Note::Kind::kept, options.name, description,
           "it is not adopted, since its policy does not place it on this cluster",
           "once the policy places it on this cluster, run the same command again"});
    }
  }
  if (!plan.is_settled() || view.has_pending_reads()) {
    plan.notes.clear();
  } else if (!claimed.empty()) {
    plan.notes.push_back({Note::Kind::warning, options.name, "",
                          "these existing objects are adopted, so a detach without "
                          "--keep-workloads may delete them: " +
                              kubeio::join({claimed.begin(), claimed.end()}, ", ")});
  }
  return plan;
}

Plan preview_adoption(View& view, const ClusterRegisterOptions& options) {
  Plan plan;
  const auto with_work = adopt_for_works(view, plan, options);
  const auto candidates = find_adoption_candidates(view, plan, options, with_work);
  plan.waits.clear();
  for (const AdoptionCandidate& candidate :
       view.has_pending_reads() ? std::vector<AdoptionCandidate>() : candidates) {
    plan.notes.push_back({Note::Kind::kept, options.name, candidate.description,
                          candidate.bindings.empty()
                              ? "it would be adopted"
                              : "it would be adopted, if its policy places it on this cluster"});
  }
  return plan;
}

}  // namespace

Step claim_for_work(const Endpoint& member, const MemberObject& found, const Work& work) {
  Json marks;
  marks["metadata"]["labels"][k_managed_label] = "true";
  marks["metadata"]["labels"][unchecked_label(work)] = nullptr;
  marks["metadata"]["annotations"] = {{k_work_name_annotation, work.object.name()},
                                      {k_work_namespace_annotation, work.object.ns()}};
  return steps::patch(member, found.ref.type, *found.live, marks, "it is adopted in place");
}

void check_adoption(View& view, Plan& plan, const ClusterRegisterOptions& options,
                    const MemberIdentity& identity) {
  if (options.adoption == Adoption::none || identity.cluster) {
    return;
  }
  for (const AdoptionCandidate& candidate : find_adoption_candidates(view, plan, options, {})) {
    const auto is_taken = is_managed_by_other_control_plane(view, options, candidate.live);
    if (is_taken.is_unknown()) {
      plan.require(is_taken.unknown());
    } else if (*is_taken) {
      plan.failures.push_back(
          managed_elsewhere_error(options, candidate.description, ErrorKind::refused));
      return;
    }
  }
}

Phase adoption_phase(const ClusterRegisterOptions& options, Duration limit) {
  const auto reconcile = [options,
                          claimed = std::make_shared<std::set<std::string>>()](View& view) {
    return options.adoption == Adoption::preview ? preview_adoption(view, options)
                                                 : adopt(view, options, *claimed);
  };
  return {.title = "Adopting the existing objects on " + options.name,
          .reconcile = reconcile,
          .limit = limit,
          .reread = true};
}

}  // namespace core
