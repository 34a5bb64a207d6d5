#include "core/membership/ownership.hpp"

#include <algorithm>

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

Json listing(const std::vector<std::string>& attachments) {
  Json patch;
  patch["metadata"]["annotations"][k_attachments_annotation] =
      attachments.empty() ? Json() : Json(kubeio::join(attachments, ","));
  return patch;
}

/// The patch that lets the attachment share an existing object, or null if none is needed.
Json sharing_patch(const Need& need, const Object& seen, const Attachment& attachment) {
  Json patch;
  const Maker maker = maker_of(seen);
  auto attachments = attachments_of(seen);
  // An object that Karmada's own tools created on the control plane is never annotated: it is
  // either named for one cluster, or part of the Karmada installation.
  const bool is_shareable = maker == Maker::us || (maker == Maker::upstream && need.site != k_hub &&
                                                   !attachment.unrecorded);
  if (is_shareable && !serves(seen, attachment)) {
    if (maker == Maker::upstream && attachments.empty()) {
      attachments.emplace_back(k_unrecorded);
    }
    attachments.push_back(attachment.key());
    patch = listing(attachments);
  }
  Json subjects = kubeio::at(seen.json(), "subjects");
  for (const Json* wanted : kubeio::items_at(need.body.json(), "subjects")) {
    if (maker != Maker::other &&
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
Need tied_to_account(View& view, Need need) {
  const std::string name = need.body.annotation(k_account_name_annotation);
  if (name.empty()) {
    return need;
  }
  const ObjectRef ref{kinds::k_service_account, need.body.ns(), name};
  if (const auto account = view.get(need.site, ref, Keep::once); account.is_present()) {
    Json body = need.body.json();
    body["metadata"]["annotations"][k_account_uid_annotation] = account->uid();
    need.body = Object(std::move(body));
  }
  return need;
}

Plan provide_one(View& view, const Need& need, const Attachment& attachment) {
  auto seen = view.get(need.site, need.ref(), Keep::once);
  if (seen.is_present() && seen->is_terminating()) {
    seen = view.get(need.site, need.ref(), Keep::current);
  }
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (seen.is_absent()) {
    return Plan::of(create_marked(tied_to_account(view, need), attachment));
  }
  if (seen->is_terminating()) {
    return Plan::waiting({.cluster = need.site.cluster,
                          .object = describe(need.ref()),
                          .cause = "an earlier object of this name is still being deleted",
                          .next = "run the same command again once it has gone"});
  }
  const Json patch = sharing_patch(need, *seen, attachment);
  if (patch.is_null()) {
    return {};
  }
  return Plan::of(steps::patch(need.site, need.type, *seen, patch,
                               "it now serves " + attachment.cluster + " too"));
}

/// The order of creation. Objects with a higher number wait until those with a lower number exist.
int wave_of(const ResourceType& type) {
  if (type == kinds::k_namespace || type == kinds::k_cluster_role) {
    return 0;
  }
  // Kubernetes deletes a token Secret whose ServiceAccount does not exist yet.
  return type == kinds::k_secret ? 2 : 1;
}

}  // namespace

Maker maker_of(const Object& object) {
  if (object.label(k_deployed_by_label) == k_deployed_by) {
    return Maker::us;
  }
  // The field manager is the program's file name. karmada-agent's is just "agent" when it is built
  // from source.
  for (const char* program : {"karmadactl", "kubectl-karmada", "karmada-agent", "agent"}) {
    if (kubeio::contains(object.managers(), program)) {
      return Maker::upstream;
    }
  }
  return Maker::other;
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

Step create_marked(const Need& need, const Attachment& attachment) {
  Json body = need.body.json();
  body["metadata"]["labels"][k_deployed_by_label] = k_deployed_by;
  body.merge_patch(listing({attachment.key()}));
  return steps::create(need.site, need.type, body, need.reason);
}

Plan provide(View& view, const std::vector<Need>& needs, const Attachment& attachment) {
  std::map<int, Plan> waves;
  for (const Need& need : needs) {
    waves[wave_of(need.type)].merge(provide_one(view, need, attachment));
  }
  for (auto& [wave, plan] : waves) {
    if (!plan.is_settled()) {
      return std::move(plan);
    }
  }
  return {};
}

Fate fate_of(const Object& object, const Attachment& attachment) {
  if (maker_of(object) == Maker::other && !serves(object, attachment)) {
    return Fate::leave;
  }
  if (serves_only_others(object, attachment)) {
    return Fate::leave;
  }
  return others_of(object, attachment).empty() ? Fate::remove : Fate::release;
}

Json marking_patch(const Object& object, const Attachment& attachment) {
  auto listed = others_of(object, attachment);
  listed.push_back(attachment.key());
  const bool is_marked =
      serves(object, attachment) && listed.size() == attachments_of(object).size();
  return is_marked || serves_only_others(object, attachment) ? Json() : listing(listed);
}

Plan mark_objects(View& view, const Site& site, const Attachment& attachment,
                  const std::vector<ObjectRef>& refs) {
  Plan plan;
  for (const ObjectRef& ref : refs) {
    const auto seen = view.get(site, ref, Keep::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen.is_present() && !seen->is_terminating()) {
      if (const Json patch = marking_patch(*seen, attachment); !patch.is_null()) {
        plan.steps.push_back(steps::patch(site, ref.type, *seen, patch,
                                          "so that a rerun knows which attachment it belongs to"));
      }
    }
  }
  return plan;
}

Json release_patch(const Object& object, const Attachment& attachment) {
  const auto others = others_of(object, attachment);
  return others == attachments_of(object) ? Json() : listing(others);
}

}  // namespace core
