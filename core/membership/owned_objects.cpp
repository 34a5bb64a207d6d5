#include "core/membership/owned_objects.hpp"

#include <algorithm>
#include <set>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/removal/contents.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The namespace controller waits 5 s before it starts. The rest covers the rounding of the
/// deletionTimestamp to a second, and the time to delete the contents.
constexpr Duration k_namespace_deletion_wait = 9s;

struct ExistingObject : OwnedObject {
  Object object;
  Disposition disposition;
};

std::string why_kept(const ExistingObject& seen) {
  if (creator_of(seen.object) == Creator::other) {
    return "someone else made it";
  }
  if (!seen.in_use.empty()) {
    return seen.in_use;
  }
  return creator_of(seen.object) == Creator::musterctl
             ? "it serves another attachment too"
             : "it was there before, and may serve another control plane";
}

/// Removes from a role binding that stays every ServiceAccount that is being deleted. Otherwise
/// anyone who later created a ServiceAccount of that name would get the role.
void drop_subjects(Json& patch, const Object& binding, const std::vector<ExistingObject>& all) {
  Json left = Json::array();
  const auto subjects = items_at(binding.json(), "subjects");
  for (const Json* subject : subjects) {
    const ObjectRef ref{kinds::k_service_account, text_at(*subject, "namespace"),
                        text_at(*subject, "name")};
    const auto is_deleted_account = [&](const ExistingObject& other) {
      return other.disposition == Disposition::remove && other.ref == ref;
    };
    if (std::none_of(all.begin(), all.end(), is_deleted_account)) {
      left.push_back(*subject);
    }
  }
  if (left.size() != subjects.size()) {
    patch["subjects"] = left;
  }
}

Plan keep(const OwnedObjects& owned, const ExistingObject& seen, const std::string& why,
          const std::vector<ExistingObject>& all) {
  Plan plan{.notes = {{Note::Kind::kept, owned.endpoint.cluster, describe(seen.ref), why}}};
  Json patch = release_patch(seen.object, owned.attachment);
  if (!patch.is_null()) {
    drop_subjects(patch, seen.object, all);
    plan.steps.push_back(steps::patch(owned.endpoint, seen.ref.type, seen.object, patch,
                                      "it no longer serves " + owned.attachment.cluster));
  }
  return plan;
}

Plan delete_or_release_namespace(View& view, const OwnedObjects& owned, const ExistingObject& seen,
                                 const std::vector<ExistingObject>& all) {
  std::set<std::string> to_delete;
  for (const ExistingObject& other : all) {
    if (other.disposition == Disposition::remove) {
      to_delete.insert(other.object.uid());
    }
  }
  const auto lost = lost_with(view, owned.endpoint, seen.object, [&](const Object& object) {
    return to_delete.contains(object.uid());
  });
  if (lost.is_pending()) {
    return Plan::awaiting(lost.unknown());
  }
  if (lost.is_unknown()) {
    const Time due = view.since("a namespace cannot be checked") + k_read_retry_period;
    if (view.now() < due) {
      return Plan::awaiting(lost.unknown()).requeue_by(due);
    }
    return {.notes = {{Note::Kind::remains, owned.endpoint.cluster, describe(seen.ref),
                       "its contents cannot be checked: " + lost.unknown().error.cause}}};
  }
  if (!lost->empty()) {
    return keep(owned, seen, "it also holds " + kubeio::first_few(*lost), all);
  }
  return Plan::of(
      steps::remove(owned.endpoint, kinds::k_namespace, seen.object,
                    "it was made for " + owned.attachment.cluster + ", and nothing else is in it"));
}

}  // namespace

bool OwnedObjects::add(const ObjectRef& ref, const std::string& in_use) {
  const bool is_new = std::none_of(items.begin(), items.end(),
                                   [&](const OwnedObject& item) { return item.ref == ref; });
  if (is_new) {
    items.push_back({ref, in_use});
  }
  return is_new;
}

OwnedObjects OwnedObjects::only(const std::function<bool(const ObjectRef&)>& test) const {
  OwnedObjects some = *this;
  std::erase_if(some.items, [&](const OwnedObject& item) { return !test(item.ref); });
  return some;
}

Disposition disposition_of(const Object& object, const OwnedObject& owned_object,
                           const Attachment& attachment) {
  const Disposition disposition = disposition_of(object, attachment);
  return disposition == Disposition::remove && !owned_object.in_use.empty() ? Disposition::release
                                                                            : disposition;
}

Plan delete_or_release(View& view, const OwnedObjects& owned,
                       const std::vector<ObjectRef>& deferred) {
  Plan plan;
  std::vector<ExistingObject> all;
  for (const OwnedObject& owned_object : owned.items) {
    const auto seen = view.get(owned.endpoint, owned_object.ref, ReadMode::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
      plan.waits.back().object = describe(owned_object.ref);
    } else if (seen.is_present() && !seen->is_terminating()) {
      all.push_back({owned_object, *seen, disposition_of(*seen, owned_object, owned.attachment)});
    }
  }
  if (!plan.is_settled()) {
    return plan;
  }
  Plan namespaces;
  for (const ExistingObject& seen : all) {
    if (std::find(deferred.begin(), deferred.end(), seen.ref) != deferred.end()) {
      continue;
    }
    if (seen.disposition != Disposition::remove) {
      plan.merge(keep(owned, seen, why_kept(seen), all));
    } else if (seen.ref.type == kinds::k_namespace) {
      namespaces.merge(delete_or_release_namespace(view, owned, seen, all));
    } else {
      plan.steps.push_back(steps::remove(owned.endpoint, seen.ref.type, seen.object,
                                         "it was made for " + owned.attachment.cluster));
    }
  }
  return plan.is_settled() ? plan.merge(std::move(namespaces)) : plan;
}

Plan remove_if_present(View& view, const Endpoint& endpoint, const ObjectRef& ref,
                       const std::string& reason) {
  const auto seen = view.get(endpoint, ref, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  return seen.is_absent() || seen->is_terminating()
             ? Plan()
             : Plan::of(steps::remove(endpoint, ref.type, *seen, reason));
}

std::vector<Error> unchecked_namespaces(View& view, const OwnedObjects& owned) {
  std::vector<Error> errors;
  for (const OwnedObject& owned_object : owned.items) {
    const auto seen = owned_object.ref.type == kinds::k_namespace
                          ? view.get(owned.endpoint, owned_object.ref, ReadMode::once)
                          : Absent();
    if (!seen.is_present() || seen->is_terminating() ||
        disposition_of(*seen, owned_object, owned.attachment) != Disposition::remove) {
      continue;
    }
    if (const auto items = contents_of(view, owned.endpoint, seen->name()); items.has_failed()) {
      errors.push_back({.kind = ErrorKind::unfinished,
                        .cluster = owned.endpoint.cluster,
                        .object = describe(owned_object.ref),
                        .cause = "it cannot be checked: " + items.unknown().error.cause,
                        .next = "run the same command again once that is fixed"});
    }
  }
  return errors;
}

Plan await_namespaces(View& view, const Endpoint& endpoint, const std::vector<std::string>& names) {
  Plan plan;
  for (const auto& name : names) {
    const ObjectRef ref{kinds::k_namespace, "", name};
    const auto seen = view.get(endpoint, ref, ReadMode::watch_all);
    if (!seen.is_present() || !seen->is_terminating()) {
      continue;
    }
    const Duration left =
        *seen->meta().deleted + k_namespace_deletion_wait - view.server_time(endpoint);
    if (left > 0s) {
      plan.requeue_by(view.now() + left);
      plan.waits.push_back({.cluster = endpoint.cluster,
                            .object = describe(ref),
                            .cause = "Kubernetes is deleting it"});
    } else {
      plan.notes.push_back({Note::Kind::remains, endpoint.cluster, describe(ref),
                            "Kubernetes is still deleting it, and will finish by itself",
                            "if it stays: " + hints::kubectl(endpoint.cluster, "describe", ref)});
    }
  }
  return plan;
}

std::vector<std::string> namespaces_of(const OwnedObjects& owned) {
  std::vector<std::string> names;
  for (const OwnedObject& item : owned.items) {
    if (item.ref.type == kinds::k_namespace) {
      names.push_back(item.ref.name);
    }
  }
  return names;
}

}  // namespace core
