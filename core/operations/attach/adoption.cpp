#include "core/operations/attach/adoption.hpp"

#include <algorithm>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/detached_work.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/works/desired_work.hpp"

namespace core {
namespace {

constexpr const char* k_adopt_again = "run the same command again";

/// An object on the member that has the kind and name of a resource template, but no Work yet.
struct Namesake {
  std::string description;
  Object live;
  /// Empty for a Namespace, which is propagated to every cluster without a binding.
  std::optional<Binding> binding;
};

/// Whether another control plane still manages the object: Karmada's label and annotation on the
/// object name a cluster whose ServiceAccount is still on the member, and that ServiceAccount does
/// not list this attachment.
Observed<bool> is_anothers_now(View& view, const Enrolment& enrolment, const Object& live) {
  const std::string marker = cluster_of_work(live.annotation(k_work_namespace_annotation));
  if (live.label(k_managed_label) != "true" || marker.empty()) {
    return false;
  }
  const auto hub_id = cluster_id(view, k_hub);
  const auto accounts = view.list(
      enrolment.member, {.type = kinds::k_service_account, .metadata_only = true}, Keep::once);
  if (hub_id.is_unknown() || accounts.is_unknown()) {
    return hub_id.is_unknown() ? hub_id.unknown() : accounts.unknown();
  }
  const std::string name = CredentialRefs(marker, enrolment.ns).account.name;
  return std::any_of(accounts->begin(), accounts->end(), [&](const Object& account) {
    return account.name() == name && !serves(account, {*hub_id, enrolment.name});
  });
}

Error still_anothers(const Enrolment& enrolment, const std::string& object, ErrorKind kind) {
  return {.kind = kind,
          .cluster = enrolment.name,
          .object = object,
          .cause = "another control plane still manages it",
          .next = "detach the member from that control plane with --keep-workloads, and " +
                  std::string(k_adopt_again)};
}

/// Claims the member object that the manifest names, if it exists, and then waits until the Work
/// has been applied to it. A suspended Work is not waited for.
Plan adopt_one(View& view, const Enrolment& enrolment, const Work& work, const Object& manifest) {
  const auto found = find_on_member(view, enrolment.member, manifest, Keep::kind);
  if (!found.is_present() || !found->live || found->live->is_terminating()) {
    return found.is_unknown() ? Plan::awaiting(found.unknown()) : Plan();
  }
  const Object& live = *found->live;
  if (!is_managed_by(live, work)) {
    const auto is_taken = is_anothers_now(view, enrolment, live);
    if (is_taken.is_unknown()) {
      return Plan::awaiting(is_taken.unknown());
    }
    return *is_taken
               ? Plan::failing(still_anothers(enrolment, describe(found->ref), ErrorKind::failed))
               : Plan::of(claim_for(enrolment.member, *found, work));
  }
  if (work.suspended || live.label(k_work_id_label) == manifest.label(k_work_id_label)) {
    return {};
  }
  const auto applied = find_condition(work.object, "Applied");
  // Karmada can never update a claim whose storage class the member has filled in.
  if (applied && applied->status == "False" &&
      applied->message.find("is invalid") != std::string::npos) {
    return {.notes = {
                {Note::Kind::warning, enrolment.name, describe(found->ref),
                 "the object is adopted, but the member rejects its update: " + applied->message}}};
  }
  return Plan::waiting(
      {.cluster = enrolment.name,
       .object = describe(found->ref),
       .cause = "it is marked for adoption, but its Work has not been applied to it yet" +
                (applied && applied->status != "True" ? ": " + applied->message : ""),
       .next = k_adopt_again});
}

/// Adopts the objects of the member's existing Works, and returns the descriptions of their
/// manifests.
std::set<std::string> adopt_for_works(View& view, Plan& plan, const Enrolment& enrolment) {
  const auto works =
      view.list(k_hub, {kinds::k_work, execution_namespace(enrolment.name)}, Keep::current);
  if (works.is_unknown()) {
    plan.await(works.unknown());
  }
  std::set<std::string> held;
  for (const Object& object : works.is_present() ? *works : Objects()) {
    const Work work = read_work(object);
    for (const Object& manifest : object.is_terminating() ? Objects() : work.manifests) {
      held.insert(describe_manifest(manifest));
      plan.merge(is_impersonators(work) ? Plan() : adopt_one(view, enrolment, work, manifest));
    }
  }
  return held;
}

/// Looks on the member for the template of every binding and for every Namespace that is propagated
/// automatically. It skips the objects in `held`, which have a Work already.
std::vector<Namesake> find_namesakes(View& view, Plan& plan, const Enrolment& enrolment,
                                     const std::set<std::string>& held) {
  std::vector<Namesake> namesakes;
  const auto look_for = [&](const TemplateRef& ref, std::optional<Binding> binding) {
    const Object wanted(Json{{"apiVersion", ref.api_version},
                             {"kind", ref.kind},
                             {"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}});
    if (held.contains(describe_manifest(wanted))) {
      return;
    }
    const auto found = find_on_member(view, enrolment.member, wanted, Keep::kind);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (found.is_present() && found->live && !found->live->is_terminating()) {
      namesakes.push_back({describe_manifest(wanted), *found->live, std::move(binding)});
    }
  };
  for (const ResourceType& type :
       {kinds::k_namespace, kinds::k_binding, kinds::k_cluster_binding}) {
    const auto objects = view.list(k_hub, {type}, Keep::kind);
    if (objects.is_unknown()) {
      plan.await(objects.unknown());
    }
    for (const Object& object : objects.is_present() ? *objects : Objects()) {
      if (type != kinds::k_namespace && !object.is_terminating()) {
        const Binding binding = read_binding(object);
        look_for(binding.resource, binding);
      } else if (type == kinds::k_namespace && is_auto_propagated(object)) {
        look_for({type.api_version, type.kind, "", object.name()}, std::nullopt);
      }
    }
  }
  return namesakes;
}

/// Whether the cluster is a target of the binding, or the scheduler is about to make it one.
bool is_bound_for(View& view, Plan& plan, const Binding& binding, const Fleet& fleet,
                  const std::string& cluster) {
  if (find_target(binding.destinations(), cluster) != nullptr) {
    return true;
  }
  const Settings settings;
  const auto situation = read_situation(view, binding, fleet, settings);
  if (situation.is_unknown()) {
    plan.await(situation.unknown());
    return false;
  }
  const Demand& demand = situation->demand;
  // The scheduler does not move divided replicas that are all assigned just because a cluster has
  // joined.
  const bool is_open = !demand.is_divided() || total_replicas(demand.current) < demand.replicas;
  return situation->is_scheduled_here && is_open &&
         find_target(schedule(demand, fleet, settings.guards).targets, cluster) != nullptr;
}

/// Whether the binding will get a Work for the cluster, through its own placement or as a
/// dependency of another binding (`spec.requiredBy`).
bool is_expected(View& view, Plan& plan, const Binding& binding, const Fleet& fleet,
                 const std::string& cluster) {
  const auto follows = [&](const Requirer& requirer) {
    const auto parent = view.get(k_hub, {kinds::k_binding, requirer.ns, requirer.name}, Keep::kind);
    return parent.is_present() && is_bound_for(view, plan, read_binding(*parent), fleet, cluster);
  };
  return is_bound_for(view, plan, binding, fleet, cluster) ||
         std::any_of(binding.required_by.begin(), binding.required_by.end(), follows);
}

/// The clusters, without the not-ready and unreachable taints that the new member has for a moment
/// after it joins.
Fleet with_newcomer_settled(Fleet fleet, const std::string& name) {
  for (Cluster& cluster : fleet) {
    std::erase_if(cluster.taints, [&](const Taint& taint) {
      return cluster.name == name &&
             (taint.key == k_not_ready_taint || taint.key == k_unreachable_taint);
    });
  }
  return fleet;
}

Plan adopt(View& view, const Enrolment& enrolment) {
  Plan plan;
  const auto held = adopt_for_works(view, plan, enrolment);
  const auto namesakes = find_namesakes(view, plan, enrolment, held);
  const auto clusters = read_fleet(view);
  if (clusters.is_unknown()) {
    return plan.await(clusters.unknown());
  }
  const Fleet fleet = with_newcomer_settled(*clusters, enrolment.name);
  for (const auto& [description, live, binding] : namesakes) {
    if (!binding || is_expected(view, plan, *binding, fleet, enrolment.name)) {
      plan.waits.push_back({.cluster = enrolment.name,
                            .object = description,
                            .cause = "it cannot be adopted until its Work has been created",
                            .next = "check that the control plane's controllers are running, and " +
                                    std::string(k_adopt_again)});
    } else {
      plan.notes.push_back(
          {Note::Kind::kept, enrolment.name, description,
           "it is not adopted, since its policy does not place it on this cluster",
           "once the policy places it on this cluster, " + std::string(k_adopt_again)});
    }
  }
  if (!plan.is_settled() || view.has_unanswered()) {
    plan.notes.clear();
  }
  return plan;
}

Plan preview_adoption(View& view, const Enrolment& enrolment) {
  Plan plan;
  const auto held = adopt_for_works(view, plan, enrolment);
  const auto namesakes = find_namesakes(view, plan, enrolment, held);
  plan.waits.clear();
  for (const Namesake& namesake : view.has_unanswered() ? std::vector<Namesake>() : namesakes) {
    plan.notes.push_back({Note::Kind::kept, enrolment.name, namesake.description,
                          namesake.binding
                              ? "it would be adopted, if its policy places it on this cluster"
                              : "it would be adopted"});
  }
  return plan;
}

}  // namespace

Step claim_for(const Site& member, const MemberObject& found, const Work& work) {
  Json marks;
  marks["metadata"]["labels"][k_managed_label] = "true";
  marks["metadata"]["labels"][unchecked_label(work)] = nullptr;
  marks["metadata"]["annotations"] = {{k_work_name_annotation, work.object.name()},
                                      {k_work_namespace_annotation, work.object.ns()}};
  return steps::patch(member, found.ref.type, *found.live, marks, "it is adopted in place");
}

void check_adoption(View& view, Plan& plan, const Enrolment& enrolment, const Identity& identity) {
  if (enrolment.adoption == Adoption::none || identity.cluster) {
    return;
  }
  for (const Namesake& namesake : find_namesakes(view, plan, enrolment, {})) {
    const auto is_taken = is_anothers_now(view, enrolment, namesake.live);
    if (is_taken.is_unknown()) {
      plan.require(is_taken.unknown());
    } else if (*is_taken) {
      plan.failures.push_back(still_anothers(enrolment, namesake.description, ErrorKind::refused));
      return;
    }
  }
}

Stage adoption_stage(const Enrolment& enrolment, Duration limit) {
  const auto decide = enrolment.adoption == Adoption::preview ? preview_adoption : adopt;
  return {.title = "Adopting the existing objects on " + enrolment.name,
          .decide = [=](View& view) { return decide(view, enrolment); },
          .limit = limit,
          .reread = true};
}

}  // namespace core
