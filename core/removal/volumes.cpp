#include "core/removal/volumes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/contents.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

/// Without access to the member, at most this many claims are derived from one volumeClaimTemplate.
constexpr std::int64_t k_most_ordinals = 1000;

const ResourceType k_stateful_set_type{"apps/v1", "StatefulSet", "statefulsets", true};

using ClaimsByOwner = std::map<std::string, Volumes>;

/// A key for an owner that is the same in every API version of the owner.
std::string owner_key(const std::string& api_version, const std::string& kind,
                      const std::string& ns, const std::string& name) {
  return fmt::format("{} {} {}/{}", ResourceType{api_version}.group(), kind, ns, name);
}

/// The key under which claims are filed if they are owned by a custom resource of the CRD that was
/// propagated or is already deleted.
std::string leaving_objects_key(const std::string& crd) {
  return "leaving objects of " + crd;
}

bool is_stateful_set(const Object& object) {
  return is_kind(object, k_stateful_set_type);
}

bool deletes_its_claims(const Object& set) {
  return set.text("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete";
}

/// Whether the claim is a Pod's generic ephemeral volume, which Kubernetes deletes whenever the Pod
/// is replaced.
bool is_ephemeral(const Object& claim) {
  const auto& owners = claim.meta().owners;
  return owners.size() == 1 && owners.front().kind == kinds::k_pod.kind &&
         claim.name().starts_with(owners.front().name + "-");
}

std::vector<std::string> claim_prefixes(const Object& set) {
  std::vector<std::string> prefixes;
  for (const Json* claim : items_at(set.json(), "spec.volumeClaimTemplates")) {
    prefixes.push_back(text_at(*claim, "metadata.name") + "-" + set.name() + "-");
  }
  return prefixes;
}

Volumes claims_by_replicas(const Object& set) {
  const std::int64_t first = integer_at(set.json(), "spec.ordinals.start");
  const std::int64_t count =
      std::clamp<std::int64_t>(integer_at(set.json(), "spec.replicas", 1), 1, k_most_ordinals);
  Volumes claims;
  for (const std::string& prefix : claim_prefixes(set)) {
    for (std::int64_t i = 0; i < count; ++i) {
      claims.push_back({k_claim_type, set.ns(), prefix + std::to_string(first + i)});
    }
  }
  return claims;
}

Observed<Objects> list_metadata(View& view, const Endpoint& member, const ResourceType& type,
                                const std::string& ns) {
  return view.list(member, {.type = type, .ns = ns, .metadata_only = true}, ReadMode::watch_all);
}

Required<Volumes> claims_by_name(View& view, const Endpoint& member, const Object& set) {
  const auto claims = list_metadata(view, member, k_claim_type, set.ns());
  if (claims.is_unknown()) {
    return claims.unknown();
  }
  Volumes found;
  for (const std::string& prefix : claim_prefixes(set)) {
    for (const Object& claim : *claims) {
      const std::string& name = claim.name();
      if (name.starts_with(prefix) && !claim.is_terminating() &&
          name.find_first_not_of("0123456789", prefix.size()) == std::string::npos) {
        found.push_back(claim.ref(k_claim_type));
      }
    }
  }
  return found;
}

/// Follows `ownerReferences` upwards from each claim.
class OwnerWalk {
 public:
  OwnerWalk(View& view, Endpoint member) : m_view(view), m_member(std::move(member)) {}

  /// The claims in the namespace, filed under the `owner_key` of each direct or indirect owner. If
  /// `ns` is empty, this covers all claims, treats a claim's Namespace as one of its owners, and
  /// adds the volumes, Namespaces and CRDs that have an owner.
  Required<ClaimsByOwner> claims_by_owner(const std::string& ns) {
    const auto claims = list_metadata(m_view, m_member, k_claim_type, ns);
    if (claims.is_unknown()) {
      return claims.unknown();
    }
    ClaimsByOwner owned;
    for (const Object& claim : *claims) {
      if (claim.is_terminating() || is_ephemeral(claim)) {
        continue;
      }
      std::vector<kubeio::Owner> owners = claim.meta().owners;
      if (ns.empty()) {
        owners.push_back({"v1", kinds::k_namespace.kind, claim.ns()});
      }
      for (const std::string& key : ancestors(std::move(owners), claim.ns())) {
        owned[key].push_back(claim.ref(k_claim_type));
      }
    }
    for (const ResourceType& type : {k_volume_type, kinds::k_namespace, kinds::k_crd}) {
      const auto objects = ns.empty() ? list_metadata(m_view, m_member, type, "") : Objects();
      if (objects.is_unknown() && !is_unserved(objects.unknown())) {
        return objects.unknown();
      }
      for (const Object& object : objects.is_present() ? *objects : Objects()) {
        if (object.is_terminating()) {
          continue;
        }
        for (const std::string& key : ancestors(object.meta().owners, "")) {
          owned[key].push_back(object.ref(type));
        }
      }
    }
    return m_unknown_read ? Required<ClaimsByOwner>(*m_unknown_read) : owned;
  }

  /// The StatefulSets that the object owns, directly or indirectly.
  Required<Objects> stateful_sets_of(const Object& owner) {
    const auto all = m_view.list(m_member, {k_stateful_set_type, owner.ns()}, ReadMode::watch_all);
    if (all.is_unknown()) {
      return all.unknown();
    }
    const std::string key =
        owner_key(owner.text("apiVersion"), owner.text("kind"), owner.ns(), owner.name());
    Objects sets = *all;
    std::erase_if(sets, [&](const Object& set) {
      return !ancestors(set.meta().owners, set.ns()).contains(key);
    });
    return m_unknown_read ? Required<Objects>(*m_unknown_read) : sets;
  }

 private:
  std::set<std::string> ancestors(std::vector<kubeio::Owner> open, const std::string& ns) {
    std::set<std::string> keys;
    while (!open.empty()) {
      const kubeio::Owner owner = std::move(open.back());
      open.pop_back();
      const auto type = served_type(owner);
      const std::string owner_ns = type && !type->namespaced ? "" : ns;
      if (!keys.insert(owner_key(owner.api_version, owner.kind, owner_ns, owner.name)).second ||
          !type) {
        continue;
      }
      // Deleting a CRD deletes every object of its kind.
      const std::string crd = resource_key(*type);
      keys.insert(owner_key(kinds::k_crd.api_version, kinds::k_crd.kind, "", crd));
      const Object* object = find(*type, owner_ns, owner.name);
      if (object == nullptr || object->is_terminating() ||
          !object->label(k_managed_label).empty()) {
        keys.insert(leaving_objects_key(crd));
      }
      if (object != nullptr) {
        open.insert(open.end(), object->meta().owners.begin(), object->meta().owners.end());
      }
    }
    return keys;
  }

  /// The owner's type, in any served version. Returns nothing if the member no longer serves the
  /// kind, or if the lookup has not succeeded.
  std::optional<ResourceType> served_type(const kubeio::Owner& owner) {
    const auto type = find_type(m_view, m_member, owner.api_version, owner.kind, ReadMode::watch);
    if (type.is_unknown()) {
      m_unknown_read = type.unknown();
    }
    // Discovery can omit a group without reporting a failure. The type of a built-in kind is then
    // guessed, so that the rest of the owner chain is still followed.
    if (type.is_absent() && is_built_in(owner.api_version)) {
      return guess_type(owner.api_version, owner.kind, true);
    }
    return type.is_present() ? std::optional(*type) : std::nullopt;
  }

  const Object* find(const ResourceType& type, const std::string& ns, const std::string& name) {
    const auto [entry, is_new] =
        m_listed.try_emplace(owner_key(type.api_version, type.kind, ns, ""));
    if (is_new) {
      const auto objects = list_metadata(m_view, m_member, type, ns);
      if (objects.is_unknown()) {
        if (!is_unserved(objects.unknown()) || !is_built_in_group(type.group())) {
          m_unknown_read = objects.unknown();
        }
        return nullptr;
      }
      for (const Object& object : *objects) {
        entry->second[object.name()] = object;
      }
    }
    const auto found = entry->second.find(name);
    return found == entry->second.end() ? nullptr : &found->second;
  }

  View& m_view;
  Endpoint m_member;
  std::map<std::string, std::map<std::string, Object>> m_listed;
  std::optional<Unknown> m_unknown_read;
};

/// The claims that the StatefulSets of a custom resource retain. A StatefulSet retains its claims
/// by default, and such claims have no `ownerReferences`, so they are found by name.
Required<Volumes> claims_retained_for(View& view, const Endpoint& member, const Object& owner) {
  const auto sets = OwnerWalk(view, member).stateful_sets_of(owner);
  if (sets.is_unknown()) {
    return sets.unknown();
  }
  Volumes claims;
  for (const Object& set : *sets) {
    const auto named = deletes_its_claims(set) ? Volumes() : claims_by_name(view, member, set);
    if (named.is_unknown()) {
      return named.unknown();
    }
    claims.insert(claims.end(), named->begin(), named->end());
  }
  return claims;
}

/// `where` has three lines: the `cluster` and the `identity` of the member's `Endpoint`, and the
/// namespace.
Required<ClaimsByOwner> read_claims_by_owner(View& view, const std::string& where) {
  const auto lines = kubeio::split(where, '\n');
  return OwnerWalk(view, {lines.at(0), lines.at(1)}).claims_by_owner(lines.at(2));
}

Required<Volumes> claims_under(View& view, const Endpoint& member, const std::string& ns,
                               const std::string& key) {
  const auto owned = view.derived<read_claims_by_owner>(
      fmt::format("{}\n{}\n{}", member.cluster, member.identity, ns));
  if (owned->is_unknown()) {
    return owned->unknown();
  }
  const auto found = (*owned)->find(key);
  return found != (*owned)->end() ? found->second : Volumes();
}

}  // namespace

void add_new(Volumes& all, const Volumes& more) {
  for (const ObjectRef& volume : more) {
    if (std::find(all.begin(), all.end(), volume) == all.end()) {
      all.push_back(volume);
    }
  }
}

Required<Volumes> volumes_on_member(View& view, const Endpoint& member, const Object& object) {
  for (const ResourceType& type : {k_claim_type, k_volume_type}) {
    if (is_kind(object, type)) {
      return Volumes{object.ref(type)};
    }
  }
  const auto owned = claims_under(
      view, member, object.ns(),
      owner_key(object.text("apiVersion"), object.text("kind"), object.ns(), object.name()));
  if (owned.is_unknown()) {
    return owned.unknown();
  }
  Volumes volumes = *owned;
  // The StatefulSet controller may not have set the claims' `ownerReferences` yet.
  if (is_stateful_set(object) && deletes_its_claims(object)) {
    const auto named = claims_by_name(view, member, object);
    if (named.is_unknown()) {
      return named.unknown();
    }
    add_new(volumes, *named);
  }
  return volumes;
}

Required<Volumes> claims_to_collect(View& view, const Endpoint& member, const Object& crd) {
  return is_kind(crd, kinds::k_crd)
             ? claims_under(view, member, "", leaving_objects_key(crd.name()))
             : Volumes();
}

std::optional<Volumes> volumes_by_kind(const Object& manifest) {
  for (const ResourceType& type : {k_claim_type, k_volume_type}) {
    if (is_kind(manifest, type)) {
      return Volumes{manifest.ref(type)};
    }
  }
  if (is_stateful_set(manifest) && deletes_its_claims(manifest)) {
    return claims_by_replicas(manifest);
  }
  const std::string& api_version = manifest.text("apiVersion");
  const bool is_flink =
      manifest.text("kind") == "FlinkDeployment" && api_version.starts_with("flink.apache.org/");
  const bool owns_nothing = (is_built_in(api_version) || is_flink) && !is_container(manifest);
  return owns_nothing ? std::optional(Volumes()) : std::nullopt;
}

Required<Volumes> retained_claims(View& view, const std::optional<Endpoint>& member,
                                  const Object& object) {
  if (member && !is_built_in(object.text("apiVersion"))) {
    return claims_retained_for(view, *member, object);
  }
  if (!is_stateful_set(object) || deletes_its_claims(object) || claim_prefixes(object).empty()) {
    return Volumes();
  }
  return member ? claims_by_name(view, *member, object) : claims_by_replicas(object);
}

}  // namespace core::removal
