#include "core/membership/owned_objects.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/removal/contents.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The namespace controller waits 5 s before it starts. The rest covers the rounding of the
/// deletionTimestamp to a second, and the time to delete the contents.
constexpr Duration k_namespace_patience = 9s;

struct Seen {
  Holding holding;
  Object object;
  Fate fate;
};

std::string why_kept(const Seen& seen) {
  if (maker_of(seen.object) == Maker::other) {
    return "someone else made it";
  }
  if (!seen.holding.in_use.empty()) {
    return seen.holding.in_use;
  }
  return maker_of(seen.object) == Maker::us
             ? "it serves another attachment too"
             : "it was there before, and may serve another control plane";
}

/// Removes from a role binding that stays every ServiceAccount that is being deleted. Otherwise
/// anyone who later created a ServiceAccount of that name would get the role.
void drop_subjects(Json& patch, const Object& binding, const std::vector<Seen>& all) {
  Json left = Json::array();
  const auto subjects = kubeio::items_at(binding.json(), "subjects");
  for (const Json* subject : subjects) {
    const ObjectRef ref{kinds::k_service_account, kubeio::text_at(*subject, "namespace"),
                        kubeio::text_at(*subject, "name")};
    if (std::none_of(all.begin(), all.end(), [&](const Seen& other) {
          return other.fate == Fate::remove && other.holding.ref == ref;
        })) {
      left.push_back(*subject);
    }
  }
  if (left.size() != subjects.size()) {
    patch["subjects"] = left;
  }
}

Plan keep(const Holdings& holdings, const Seen& seen, const std::string& why,
          const std::vector<Seen>& all) {
  const ObjectRef& ref = seen.holding.ref;
  Plan plan;
  plan.notes.push_back({Note::Kind::kept, holdings.site.cluster, describe(ref), why});
  Json patch = release_patch(seen.object, holdings.attachment);
  if (!patch.is_null()) {
    drop_subjects(patch, seen.object, all);
    plan.steps.push_back(steps::patch(holdings.site, ref.type, seen.object, patch,
                                      "it no longer serves " + holdings.attachment.cluster));
  }
  return plan;
}

Plan give_up_namespace(View& view, const Holdings& holdings, const Seen& seen,
                       const std::vector<Seen>& all) {
  std::set<std::string> going;
  for (const Seen& other : all) {
    if (other.fate == Fate::remove) {
      going.insert(other.object.uid());
    }
  }
  const auto lost = lost_with(view, holdings.site, seen.object,
                              [&](const Object& object) { return going.contains(object.uid()); });
  if (lost.is_pending()) {
    return Plan::awaiting(lost.unknown());
  }
  if (lost.is_unknown()) {
    const Time due = view.since("a namespace cannot be checked") + k_look_patience;
    if (view.now() < due) {
      return Plan::awaiting(lost.unknown()).revisit_at(due);
    }
    return {.notes = {{Note::Kind::remains, holdings.site.cluster, describe(seen.holding.ref),
                       "its contents cannot be checked: " + lost.unknown().error.cause}}};
  }
  if (!lost->empty()) {
    return keep(holdings, seen, "it also holds " + kubeio::first_few(*lost), all);
  }
  return Plan::of(steps::remove(
      holdings.site, kinds::k_namespace, seen.object,
      fmt::format("it was made for {}, and nothing else is in it", holdings.attachment.cluster)));
}

}  // namespace

bool Holdings::add(const ObjectRef& ref, const std::string& in_use) {
  const bool is_new = std::none_of(items.begin(), items.end(),
                                   [&](const Holding& item) { return item.ref == ref; });
  if (is_new) {
    items.push_back({ref, in_use});
  }
  return is_new;
}

Holdings Holdings::only(const std::function<bool(const ObjectRef&)>& test) const {
  Holdings some = *this;
  std::erase_if(some.items, [&](const Holding& item) { return !test(item.ref); });
  return some;
}

Fate fate_of(const Object& object, const Holding& holding, const Attachment& attachment) {
  const Fate fate = fate_of(object, attachment);
  return fate == Fate::remove && !holding.in_use.empty() ? Fate::release : fate;
}

Plan give_up(View& view, const Holdings& holdings, const std::vector<ObjectRef>& deferred) {
  Plan plan;
  std::vector<Seen> all;
  for (const Holding& holding : holdings.items) {
    const auto seen = view.get(holdings.site, holding.ref, Keep::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
      plan.waits.back().object = describe(holding.ref);
    } else if (seen.is_present() && !seen->is_terminating()) {
      all.push_back({holding, *seen, fate_of(*seen, holding, holdings.attachment)});
    }
  }
  if (!plan.is_settled()) {
    return plan;
  }
  Plan namespaces;
  for (const Seen& seen : all) {
    const ObjectRef& ref = seen.holding.ref;
    if (std::find(deferred.begin(), deferred.end(), ref) != deferred.end()) {
      continue;
    }
    if (seen.fate != Fate::remove) {
      plan.merge(keep(holdings, seen, why_kept(seen), all));
    } else if (ref.type == kinds::k_namespace) {
      namespaces.merge(give_up_namespace(view, holdings, seen, all));
    } else {
      plan.steps.push_back(steps::remove(holdings.site, ref.type, seen.object,
                                         "it was made for " + holdings.attachment.cluster));
    }
  }
  return plan.is_settled() ? plan.merge(std::move(namespaces)) : plan;
}

std::vector<Error> unchecked_namespaces(View& view, const Holdings& holdings) {
  std::vector<Error> errors;
  for (const Holding& holding : holdings.items) {
    const auto seen = holding.ref.type == kinds::k_namespace
                          ? view.get(holdings.site, holding.ref, Keep::once)
                          : Absent();
    if (!seen.is_present() || seen->is_terminating() ||
        fate_of(*seen, holding, holdings.attachment) != Fate::remove) {
      continue;
    }
    if (const auto items = contents_of(view, holdings.site, seen->name()); items.has_failed()) {
      errors.push_back({.kind = ErrorKind::unfinished,
                        .cluster = holdings.site.cluster,
                        .object = describe(holding.ref),
                        .cause = "it cannot be checked: " + items.unknown().error.cause,
                        .next = "run the same command again once that is fixed"});
    }
  }
  return errors;
}

Plan await_namespaces(View& view, const Site& site, const std::vector<std::string>& names) {
  Plan plan;
  for (const auto& name : names) {
    const ObjectRef ref{kinds::k_namespace, "", name};
    const auto seen = view.get(site, ref, Keep::kind);
    if (!seen.is_present() || !seen->is_terminating()) {
      continue;
    }
    const Duration left = *seen->meta().deleted + k_namespace_patience - view.server_time(site);
    if (left > 0s) {
      plan.revisit_at(view.now() + left);
      plan.waits.push_back(
          {.cluster = site.cluster, .object = describe(ref), .cause = "Kubernetes is deleting it"});
    } else {
      plan.notes.push_back({Note::Kind::remains, site.cluster, describe(ref),
                            "Kubernetes is still deleting it, and will finish by itself",
                            "if it stays: " + hints::kubectl(site.cluster, "describe", ref)});
    }
  }
  return plan;
}

std::vector<std::string> namespaces_of(const Holdings& holdings) {
  std::vector<std::string> names;
  for (const Holding& item : holdings.items) {
    if (item.ref.type == kinds::k_namespace) {
      names.push_back(item.ref.name);
    }
  }
  return names;
}

}  // namespace core
