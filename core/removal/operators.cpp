#include "core/removal/operators.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/allowed.hpp"
#include "core/removal/data.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

std::set<std::string> written_groups(const Object& role) {
  std::set<std::string> groups;
  if (role.text("kind") != kinds::k_role.kind && role.text("kind") != kinds::k_cluster_role.kind) {
    return groups;
  }
  for (const Json* rule : items_at(role.json(), "rules")) {
    const auto verbs = kubeio::texts_at(*rule, "verbs");
    const bool writes = std::any_of(verbs.begin(), verbs.end(), [](const std::string& verb) {
      return verb == "update" || verb == "patch" || verb == "*";
    });
    for (const std::string& group : kubeio::texts_at(*rule, "apiGroups")) {
      if (writes && group != "*" && !is_built_in_group(group)) {
        groups.insert(group);
      }
    }
  }
  return groups;
}

/// The workloads that are granted the role. The three steps lead from the role to its RoleBindings,
/// to their ServiceAccounts, and to the workloads that use those.
std::vector<std::size_t> workloads_with(const std::vector<PropagatedCopy>& copies,
                                        std::size_t role) {
  std::vector<std::size_t> users{role};
  for (int step = 0; step < 3; ++step) {
    std::vector<std::size_t> next;
    for (const std::size_t used : users) {
      for (const Holder& holder : copies[used].holders) {
        if (holder.relation == Relation::uses) {
          next.push_back(holder.index);
        }
      }
    }
    users = std::move(next);
  }
  std::erase_if(users, [&](std::size_t i) {
    return !copies[i].is_workload() || !is_built_in(copies[i].manifest.text("apiVersion"));
  });
  return users;
}

}  // namespace

void link_operators(References& references) {
  auto& copies = references.copies;
  for (std::size_t role = 0; role < copies.size(); ++role) {
    const auto groups = written_groups(copies[role].manifest);
    for (const std::size_t i :
         groups.empty() ? std::vector<std::size_t>() : workloads_with(copies, role)) {
      copies[i].operated_groups.insert(groups.begin(), groups.end());
      copies[i].tier = Tier::daemon;
    }
  }
  for (PropagatedCopy& copy : copies) {
    for (std::size_t i = 0; !copy.operated_groups.empty() && i < copies.size(); ++i) {
      if (!copy.operated_groups.contains(
              ResourceType{copies[i].manifest.text("apiVersion")}.group())) {
        continue;
      }
      copy.holders.push_back({i, Relation::uses});
      // A cluster-scoped custom resource would otherwise be removed after its operator.
      copies[i].tier = std::min(copies[i].tier, Tier::workload);
    }
  }
}

Required<Verdict> judge_finalized(View& view, const Endpoint& member,
                                  const std::set<std::string>& groups) {
  const auto apis = view.discovery(member);
  if (apis.is_unknown()) {
    return unchecked(apis.unknown());
  }
  for (const auto& resource : (*apis)->resources) {
    if (!resource.preferred || !groups.contains(resource.type.group()) ||
        !kubeio::contains(resource.verbs, "watch")) {
      continue;
    }
    const auto objects =
        view.list(member, {.type = resource.type, .metadata_only = true}, ReadMode::watch_all);
    if (objects.is_unknown() && !is_unserved(objects.unknown())) {
      return unchecked(objects.unknown());
    }
    for (const Object& object : objects.is_present() ? *objects : Objects()) {
      if (object.is_terminating() && !object.label(k_managed_label).empty()) {
        return Verdict::stay(Reason::awaiting_dependents, "it goes after it has finalized " +
                                                              describe(object.ref(resource.type)));
      }
    }
  }
  return Allowed::because("it has nothing left to finalize");
}

}  // namespace core::removal
