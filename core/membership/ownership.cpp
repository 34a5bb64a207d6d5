#include "core/membership/ownership.hpp"

#include <algorithm>
#include <map>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> attachments_of(const Object& object) {
  return kubeio::split(object.annotation(k_attachments_annotation), ',');
}

std::vector<std::string> others_of(const Object& object, const Attachment& attachment) {
  auto others = attachments_of(object);
  std::erase_if(others, [&](const std::string& entry) {
    return entry == attachment.key() || (attachment.unrecorded && entry == k_unrecorded);
  });
  return others;
}

Json attachments_patch(const std::vector<std::string>& attachments) {
  Json patch;
  patch["metadata"]["annotations"][k_attachments_annotation] =
      attachments.empty() ? Json() : Json(kubeio::join(attachments, ","));
  return patch;
}

/// The patch that lets the attachment share an existing object, or null if none is needed.
Json sharing_patch(const DesiredObject& desired, const Object& seen, const Attachment& attachment) {
  Json patch;
  const Creator creator = creator_of(seen);
  auto attachments = attachments_of(seen);
  // An object that Karmada's own tools created on the control plane is never annotated: it is
  // either named for one cluster, or part of the Karmada installation.
  const bool is_reused_from_karmada = creator == Creator::karmada_tools &&
                                      desired.endpoint != k_control_plane && !attachment.unrecorded;
  if ((creator == Creator::musterctl || is_reused_from_karmada) && !serves(seen, attachment)) {
    if (creator == Creator::karmada_tools && attachments.empty()) {
      attachments.emplace_back(k_unrecorded);
    }
    attachments.push_back(attachment.key());
    patch = attachments_patch(attachments);
  }
  Json subjects = at(seen.json(), "subjects");
  for (const Json* wanted : items_at(desired.body.json(), "subjects")) {
    if (creator != Creator::other &&
        std::find(subjects.begin(), subjects.end(), *wanted) == subjects.end()) {
      subjects.push_back(*wanted);
      patch["subjects"] = subjects;
    }
  }
  return patch;
}

/// Adds the ServiceAccount's UID to a token Secret. Without the UID, a token controller with a
/// stale cache issues the token for an earlier ServiceAccount of that name, and later deletes the
/// Secret.
DesiredObject with_account_uid(View& view, DesiredObject desired) {
  const std::string name = desired.body.annotation(k_account_name_annotation);
  if (name.empty()) {
    return desired;
  }
  const ObjectRef ref{kinds::k_service_account, desired.body.ns(), name};
  if (const auto account = view.get(desired.endpoint, ref, ReadMode::once); account.is_present()) {
    Json body = desired.body.json();
    body["metadata"]["annotations"][k_account_uid_annotation] = account->uid();
    desired.body = Object(std::move(body));
  }
  return desired;
}

Plan ensure_object(View& view, const DesiredObject& desired, const Attachment& attachment) {
  auto seen = view.get(desired.endpoint, desired.ref(), ReadMode::once);
  if (seen.is_present() && seen->is_terminating()) {
    seen = view.get(desired.endpoint, desired.ref(), ReadMode::watch);
  }
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (seen.is_absent()) {
    return Plan::of(create_marked(with_account_uid(view, desired), attachment));
  }
  if (seen->is_terminating()) {
    return Plan::waiting({.cluster = desired.endpoint.cluster,
                          .object = describe(desired.ref()),
                          .cause = "an earlier object of this name is still being deleted",
                          .next = "run the same command again once it has gone"});
  }
  const Json patch = sharing_patch(desired, *seen, attachment);
  if (patch.is_null()) {
    return {};
  }
  return Plan::of(steps::patch(desired.endpoint, desired.type, *seen, patch,
                               "it now serves " + attachment.cluster + " too"));
}

/// The order of creation. Objects with a higher number wait until those with a lower number exist.
int creation_order(const ResourceType& type) {
  if (type == kinds::k_namespace || type == kinds::k_cluster_role) {
    return 0;
  }
  // Kubernetes deletes a token Secret whose ServiceAccount does not exist yet.
  return type == kinds::k_secret ? 2 : 1;
}

}  // namespace

Creator creator_of(const Object& object) {
  if (object.label(k_deployed_by_label) == k_deployed_by) {
    return Creator::musterctl;
  }
  // The field manager is the program's file name. karmada-agent's is just "agent" when it is built
  // from source.
  for (const char* program : {"karmadactl", "kubectl-karmada", "karmada-agent", "agent"}) {
    if (kubeio::contains(object.managers(), program)) {
      return Creator::karmada_tools;
    }
  }
  return Creator::other;
}

std::vector<Attachment> recorded_attachments(const Object& object) {
  std::vector<Attachment> recorded;
  for (const std::string& entry : attachments_of(object)) {
    if (const auto parts = kubeio::split(entry, '/'); parts.size() == 2) {
      recorded.push_back({parts[0], parts[1]});
    }
  }
  return recorded;
}

bool lists_unrecorded(const Object& object) {
  return kubeio::contains(attachments_of(object), k_unrecorded);
}

bool serves(const Object& object, const Attachment& attachment) {
  return kubeio::contains(attachments_of(object), attachment.key());
}

bool serves_only_others(const Object& object, const Attachment& attachment) {
  const auto all = attachments_of(object);
  return !all.empty() && others_of(object, attachment).size() == all.size();
}

Json marked_body(const DesiredObject& desired, const Attachment& attachment) {
  Json body = desired.body.json();
  body["metadata"]["labels"][k_deployed_by_label] = k_deployed_by;
  body.merge_patch(attachments_patch({attachment.key()}));
  return body;
}

Step create_marked(const DesiredObject& desired, const Attachment& attachment) {
  return steps::create(desired.endpoint, desired.type, marked_body(desired, attachment),
                       desired.reason);
}

Plan ensure_objects(View& view, const std::vector<DesiredObject>& desired_objects,
                    const Attachment& attachment) {
  std::map<int, Plan> waves;
  for (const DesiredObject& desired : desired_objects) {
    waves[creation_order(desired.type)].merge(ensure_object(view, desired, attachment));
  }
  for (auto& [wave, plan] : waves) {
    if (!plan.is_settled()) {
      return std::move(plan);
    }
  }
  return {};
}

Disposition disposition_of(const Object& object, const Attachment& attachment) {
  const bool is_foreign = creator_of(object) == Creator::other && !serves(object, attachment);
  if (is_foreign || serves_only_others(object, attachment)) {
    return Disposition::leave;
  }
  return others_of(object, attachment).empty() ? Disposition::remove : Disposition::release;
}

Json marking_patch(const Object& object, const Attachment& attachment) {
  auto listed = others_of(object, attachment);
  listed.push_back(attachment.key());
  const bool is_marked =
      serves(object, attachment) && listed.size() == attachments_of(object).size();
  return is_marked || serves_only_others(object, attachment) ? Json() : attachments_patch(listed);
}

Plan mark_objects(View& view, const Endpoint& endpoint, const Attachment& attachment,
                  const std::vector<ObjectRef>& refs) {
  Plan plan;
  for (const ObjectRef& ref : refs) {
    const auto seen = view.get(endpoint, ref, ReadMode::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen.is_present() && !seen->is_terminating()) {
      if (const Json patch = marking_patch(*seen, attachment); !patch.is_null()) {
        plan.steps.push_back(steps::patch(endpoint, ref.type, *seen, patch,
                                          "so that a rerun knows which attachment it belongs to"));
      }
    }
  }
  return plan;
}

Json release_patch(const Object& object, const Attachment& attachment) {
  const auto others = others_of(object, attachment);
  return others == attachments_of(object) ? Json() : attachments_patch(others);
}

}  // namespace core
