#include "core/lifecycle/preview.hpp"

#include <algorithm>
#include <set>

#include "core/api/binding.hpp"
#include "core/execution/withdrawal.hpp"
#include "core/lifecycle/contents.hpp"
#include "core/lifecycle/credentials.hpp"
#include "kubeio/text.hpp"

namespace core {
namespace {

/// The Work's objects as they are on the member, where it has them.
Objects copies_of(View& view, Plan& plan, const Departure& departure, const Work& work) {
  const Site& member = *departure.reach;
  Objects copies;
  for (const Object& manifest : work.manifests) {
    const auto type = view.type_of(member, manifest.text("apiVersion"), manifest.text("kind"));
    if (type.is_absent()) {
      continue;
    }
    const auto copy = type.is_present()
                          ? view.get(member, manifest.ref(*type), departure.keep_copies())
                          : type.unknown();
    if (copy.is_pending()) {
      plan.await(copy.unknown());
    } else if (copy.is_unknown()) {
      copies.push_back(manifest);
    } else if (copy.is_present() && is_managed_by(*copy, work) && !copy->is_terminating()) {
      copies.push_back(*copy);
    }
  }
  return copies;
}

/// Why the object has to be spared, if it does.
std::string reason_to_spare(View& view, Plan& plan, const Departure& departure, const Object& copy,
                            const std::set<std::string>& going) {
  const auto lost = lost_with(view, *departure.reach, copy,
                              [&](const Object& object) { return going.contains(object.uid()); });
  if (lost.is_pending()) {
    plan.await(lost.unknown());
    return "";
  }
  if (lost.is_unknown()) {
    return "what else it holds cannot be checked: " + lost.unknown().error.cause;
  }
  return lost->empty()
             ? ""
             : "it also holds " + kubeio::first_few(*lost) + ", which this detach does not delete";
}

/// Records the object if no other cluster has it, and says whether that is so.
bool note_if_only_copy(View& view, Plan& plan, Departure& departure, const Work& work,
                       const Object& object) {
  const auto seen = binding_of_work(view, work.object, departure.keep_copies());
  if (seen.has_failed()) {
    plan.notes.push_back({Note::Kind::warning, departure.name, "",
                          "which workloads run nowhere else is unknown, since their bindings "
                          "cannot be read"});
  }
  if (!seen.is_present() || seen->is_terminating()) {
    return false;
  }
  const Binding binding = read_binding(*seen);
  const auto destinations = binding.destinations();
  const auto is_up = [&](const std::string& name) {
    const auto cluster = view.get(k_hub, {kinds::k_cluster, "", name}, Keep::once);
    return cluster.is_present() && !cluster->is_terminating() &&
           find_condition(*cluster, "Ready").value_or(Condition()).status == "True";
  };
  const auto is_elsewhere = [&](const ClusterReport& report) {
    const Target* target = find_target(destinations, report.cluster);
    return report.cluster != departure.name && report.applied && target != nullptr &&
           (target->replicas > 0 || binding.replicas == 0) &&
           !(departure.companions && departure.companions->contains(report.cluster)) &&
           is_up(report.cluster);
  };
  if (std::any_of(binding.reports.begin(), binding.reports.end(), is_elsewhere)) {
    return false;
  }
  auto& names = departure.only_copies;
  names.push_back(describe_manifest(object));
  if (binding.replicas > 0) {
    std::swap(names[departure.only_running++], names.back());
  }
  return true;
}

void announce(View& view, Plan& plan, Departure& departure, const Work& work, const Object& object,
              std::string reason) {
  if (work.preserve) {
    plan.notes.push_back(
        {Note::Kind::kept, departure.name, describe_manifest(object), std::move(reason)});
  } else if (!is_impersonators(work)) {
    const bool is_only = note_if_only_copy(view, plan, departure, work, object);
    plan.notes.push_back(
        {Note::Kind::deleting, departure.name, describe_manifest(object),
         is_only ? "it was propagated, and this is its only copy" : "it was propagated"});
    ++departure.doomed;
  }
}

constexpr std::size_t k_few_namespaces = 8;
constexpr const char* k_preserved = "its policy says preserveResourcesOnDeletion";

constexpr const char* k_asked_to_keep = "--keep-workloads leaves it as it is";

const char* reason_to_preserve(const Departure& departure) {
  return departure.keeps_workloads ? k_asked_to_keep : k_preserved;
}

void preview_unseen(View& view, Plan& plan, Departure& departure) {
  for (const Work& work : departure.works) {
    for (const Object& manifest : may_be_applied(work) ? work.manifests : Objects()) {
      announce(view, plan, departure, work, manifest, reason_to_preserve(departure));
      if (!work.preserve && manifest.text("kind") == kinds::k_namespace.kind) {
        plan.notes.push_back(
            {Note::Kind::warning, departure.name, describe_manifest(manifest),
             "whatever else is in it goes too, and that cannot be checked from here",
             "to have it checked, give --cluster-kubeconfig"});
      }
    }
  }
}

}  // namespace

void preview_workloads(View& view, Plan& plan, Departure& departure) {
  for (Work& work : departure.works) {
    work.preserve = work.preserve || departure.spares(work);
  }
  if (departure.is_lost) {
    // The user has been told that they stay. A control plane that calls the member Ready may still
    // reach it, and would delete them unchecked.
    for (const Work& work : departure.works) {
      if (!work.preserve && departure.cluster && departure.cluster->is_ready()) {
        departure.spared.insert(work.object.name());
      }
    }
    return;
  }
  if (!departure.reach) {
    preview_unseen(view, plan, departure);
    return;
  }
  // Beyond a few namespaces, one list of each type costs less than one for each of them.
  if (doomed_namespaces(departure).size() > k_few_namespaces) {
    static_cast<void>(contents_of(view, *departure.reach, ""));
  }
  Plan preview;
  std::vector<Objects> copies;
  std::set<std::string> going;
  for (const Work& work : departure.works) {
    for (const Object& copy : copies.emplace_back(copies_of(view, preview, departure, work))) {
      if (!work.preserve) {
        going.insert(copy.uid());
      }
    }
  }
  for (std::size_t i = 0; i < copies.size(); ++i) {
    Work& work = departure.works[i];
    std::string reason = work.preserve ? reason_to_preserve(departure) : "";
    if (reason.empty() && departure.shares_member && is_impersonators(work) && !copies[i].empty()) {
      reason = "another control plane relies on it";
    }
    for (const Object& copy : copies[i]) {
      reason = reason.empty() ? reason_to_spare(view, preview, departure, copy, going) : reason;
    }
    if (!work.preserve && !reason.empty()) {
      work.preserve = true;
      departure.spared.insert(work.object.name());
    }
    for (const Object& copy : copies[i]) {
      announce(view, preview, departure, work, copy, reason);
    }
  }
  plan.merge(std::move(preview));
}

Observed<Object> binding_of_work(View& view, const Object& work, Keep keep) {
  const std::string& name = work.annotation(k_binding_name_annotation);
  const ObjectRef ref =
      name.empty()
          ? ObjectRef{kinds::k_cluster_binding, "",
                      work.annotation(k_cluster_binding_name_annotation)}
          : ObjectRef{kinds::k_binding, work.annotation(k_binding_namespace_annotation), name};
  return ref.name.empty() ? Absent() : view.get(k_hub, ref, keep);
}

std::vector<std::string> doomed_namespaces(const Departure& departure) {
  std::vector<std::string> names;
  for (const Work& work : departure.works) {
    for (const Object& manifest : work.manifests) {
      if (!work.preserve && manifest.text("kind") == kinds::k_namespace.kind) {
        names.push_back(manifest.name());
      }
    }
  }
  return names;
}

void note_stranded(Plan& plan, const Departure& departure, const Objects& works) {
  for (const Object& object : works) {
    const Work work = read_work(object);
    for (const Object& manifest : may_be_applied(work) ? work.manifests : Objects()) {
      if (departure.keeps_workloads && !is_impersonators(work)) {
        plan.notes.push_back({Note::Kind::kept, departure.name, describe_manifest(manifest),
                              "it stays, and may still have Karmada's labels and annotations"});
      } else if (!work.preserve || departure.spares(work)) {
        plan.notes.push_back(
            {Note::Kind::remains, departure.name, describe_manifest(manifest),
             "it was propagated, and may still be on the member",
             delete_command(manifest.ref({manifest.text("apiVersion"), manifest.text("kind")}))});
      }
    }
  }
}

void note_credentials(Plan& plan, const Departure& departure) {
  const CredentialRefs refs(departure.name, departure.cluster_namespace);
  std::vector<ObjectRef> left = {refs.binding,
                                 refs.role,
                                 refs.account,
                                 refs.token,
                                 refs.impersonator,
                                 refs.impersonator_token,
                                 {kinds::k_namespace, "", departure.cluster_namespace}};
  if (departure.mode == SyncMode::pull) {
    const auto& ns = departure.agent_namespace;
    left.insert(left.begin(), {{kinds::k_deployment, ns, k_agent_name},
                               {kinds::k_secret, ns, k_agent_kubeconfig},
                               {kinds::k_service_account, ns, k_agent_account},
                               {kinds::k_cluster_role_binding, "", k_agent_name},
                               {kinds::k_cluster_role, "", k_agent_name}});
  }
  plan.notes.push_back({Note::Kind::warning, departure.name, "",
                        "it cannot be cleaned up from here: " + departure.out_of_reach});
  for (const ObjectRef& ref : left) {
    const bool is_last = &ref == &left.back();
    plan.notes.push_back(
        {Note::Kind::remains, departure.name, describe(ref), "it may still be on the member",
         is_last ? "to remove these credentials, once the member can be reached: " +
                       departure.finish_command
                 : ""});
  }
}

}  // namespace core
