#include "core/removal/contents.hpp"

#include <algorithm>
#include <set>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/served_type.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool holds_objects(const kubeio::ApiResource& resource) {
  // events.k8s.io serves the core group's Events a second time.
  return resource.preferred && resource.type.group() != "events.k8s.io" &&
         kubeio::contains(resource.verbs, "list") && kubeio::contains(resource.verbs, "delete");
}

/// Whether a type whose list answered 404 no longer exists. Discovery may be older than the
/// deletion of a CRD. But a broken aggregated API answers 404 too, so both the CRD and the
/// APIService are checked.
Required<bool> has_been_removed(View& view, const Endpoint& endpoint, const ResourceType& type) {
  const auto crd = view.get(endpoint, crd_ref(type), ReadMode::watch);
  const auto service = view.get(endpoint, api_service_ref(type), ReadMode::once);
  if (const Unknown* unknown = first_unknown(crd, service)) {
    return *unknown;
  }
  return crd.is_absent() && (service.is_absent() || service->text("spec.service.name").empty());
}

/// Lists each wanted type, with the namespace, the selector and `metadata_only` of `query`.
SearchResult search_types(View& view, const Endpoint& endpoint, Query query,
                          const std::function<bool(const ResourceType&)>& is_wanted) {
  const auto apis = view.discovery(endpoint);
  if (apis.is_unknown()) {
    return {.incomplete = apis.unknown()};
  }
  SearchResult search;
  if (!(*apis)->failed.empty() || (*apis)->resources.empty()) {
    static_cast<void>(view.discovery(endpoint, 1s));
    search.incomplete =
        Unknown{{.cluster = endpoint.cluster,
                 .cause = (*apis)->failed.empty()
                              ? "discovery lists no API"
                              : "discovery fails for " + kubeio::first_few((*apis)->failed)}};
  }
  for (const auto& resource : (*apis)->resources) {
    if (!holds_objects(resource) || !is_wanted(resource.type)) {
      continue;
    }
    query.type = resource.type;
    const auto objects = view.list(endpoint, query, ReadMode::once);
    if (objects.is_present()) {
      for (const Object& object : *objects) {
        search.found.push_back({resource.type, object});
      }
      continue;
    }
    const bool may_be_removed =
        objects.unknown().error.status == 404 || is_unserved(objects.unknown());
    const auto is_removed =
        may_be_removed ? has_been_removed(view, endpoint, resource.type) : false;
    const bool has_pending_read = search.incomplete && search.incomplete->pending;
    if (!has_pending_read && (is_removed.is_unknown() || !*is_removed)) {
      search.incomplete = is_removed.is_pending() ? is_removed.unknown() : objects.unknown();
    }
  }
  return search;
}

Required<std::vector<TypedObject>> list_contents(
    View& view, const Endpoint& endpoint, const std::string& ns,
    const std::function<bool(const ResourceType&)>& is_wanted) {
  SearchResult search = search_types(view, endpoint, {.ns = ns, .metadata_only = true}, is_wanted);
  return search.incomplete ? Required<std::vector<TypedObject>>(*search.incomplete)
                           : std::move(search.found);
}

Unknown not_discovered(View& view, const Endpoint& endpoint, const std::string& crd) {
  static_cast<void>(view.discovery(endpoint, 1s));
  return {{.cluster = endpoint.cluster, .cause = "discovery does not list " + crd}};
}

/// The CRD's custom resources. The result is unknown if discovery does not list their type, because
/// discovery can omit a group, and a CRD that serves no version still stores its objects. A CRD
/// whose condition Established is False is exempt.
Required<std::vector<TypedObject>> instances_of(View& view, const Endpoint& endpoint,
                                                const Object& crd) {
  bool is_listed = false;
  auto items = list_contents(view, endpoint, "", [&](const ResourceType& type) {
    const bool is_its_type = resource_key(type) == crd.name();
    is_listed = is_listed || is_its_type;
    return is_its_type;
  });
  const auto established = find_condition(crd, "Established");
  if (items.is_unknown() || is_listed || (established && established->status == "False")) {
    return items;
  }
  return not_discovered(view, endpoint, crd.name());
}

/// The name of a namespaced CRD that is served but missing from discovery, which can omit a group
/// without reporting a failure. The result is absent if there is no such CRD.
Observed<std::string> undiscovered_definition(View& view, const Endpoint& endpoint) {
  const auto apis = view.discovery(endpoint);
  const auto names =
      view.list(endpoint, {.type = kinds::k_crd, .metadata_only = true}, ReadMode::once);
  if (const Unknown* unknown = first_unknown(apis, names)) {
    return *unknown;
  }
  std::set<std::string> listed;
  for (const auto& resource : (*apis)->resources) {
    listed.insert(resource_key(resource.type));
  }
  for (const Object& name : *names) {
    const auto crd = listed.contains(name.name())
                         ? Absent()
                         : view.get(endpoint, name.ref(kinds::k_crd), ReadMode::watch);
    if (crd.is_unknown()) {
      return crd.unknown();
    }
    const bool is_established =
        crd.is_present() && !crd->is_terminating() && is_condition_true(*crd, "Established");
    if (is_established && crd->text("spec.scope") == "Namespaced" &&
        !served_versions(*crd).empty()) {
      return crd->name();
    }
  }
  return Absent();
}

/// Whether Kubernetes has created the object by itself.
bool is_automatic(const TypedObject& item, const std::vector<TypedObject>& all) {
  const auto& kind = item.type.kind;
  const auto& name = item.object.name();
  const auto is_its_service = [&](const TypedObject& other) {
    return other.type.kind == "Service" && other.object.name() == name;
  };
  if (kind == "Endpoints") {
    return item.object.label("endpoints.kubernetes.io/managed-by") == "endpoint-controller" ||
           std::any_of(all.begin(), all.end(), is_its_service);
  }
  if (kind == "Secret") {
    return item.object.annotation("kubernetes.io/service-account.name") == "default";
  }
  return kind == "Event" || (kind == "ServiceAccount" && name == "default") ||
         (kind == "ConfigMap" && name == "kube-root-ca.crt");
}

/// Whether all of the object's owners are in its namespace. Such an object is not counted, because
/// each owner is either counted itself or already gone.
bool follows_its_owner(const Object& object, const kubeio::Discovery& apis) {
  const auto is_local = [&](const kubeio::Owner& owner) {
    return std::any_of(apis.resources.begin(), apis.resources.end(), [&](const auto& resource) {
      return resource.type.namespaced && resource.type.kind == owner.kind &&
             resource.type.api_version == owner.api_version;
    });
  };
  const auto& owners = object.meta().owners;
  return !owners.empty() && std::all_of(owners.begin(), owners.end(), is_local);
}

Required<bool> is_deleted_by_work(View& view, const Endpoint& endpoint, const TypedObject& item,
                                  const std::string& works_ns, ReadMode works) {
  const std::string& name = item.object.annotation(k_work_name_annotation);
  if (name.empty() || item.object.annotation(k_work_namespace_annotation) != works_ns) {
    return false;
  }
  const auto work = view.get(k_control_plane, {kinds::k_work, works_ns, name}, works);
  if (work.is_unknown()) {
    return work.unknown();
  }
  if (work.is_present()) {
    // A user may have copied a propagated object, with its annotations, to another name.
    const Work owner = read_work(*work);
    const auto is_item = [&](const Object& manifest) {
      return manifest.text("kind") == item.type.kind && manifest.ns() == item.object.ns() &&
             manifest.name() == item.object.name();
    };
    return !owner.preserve && std::any_of(owner.manifests.begin(), owner.manifests.end(), is_item);
  }
  // The object may have been listed before its Work was deleted, so the object is read again.
  const auto live = view.get(endpoint, item.object.ref(item.type), ReadMode::watch);
  return live.is_unknown() ? Required<bool>(live.unknown())
                           : live.is_absent() || live->is_terminating();
}

Required<std::vector<std::string>> find_lost(
    View& view, const Endpoint& endpoint, const Object& container,
    const std::function<Required<bool>(const TypedObject&)>& will_be_deleted) {
  if (!is_container(container)) {
    return std::vector<std::string>();
  }
  const bool is_namespace = container.text("kind") == kinds::k_namespace.kind;
  const auto items = is_namespace ? contents_of(view, endpoint, container.name())
                                  : instances_of(view, endpoint, container);
  if (items.is_unknown()) {
    return items.unknown();
  }
  const kubeio::Discovery& apis = **view.discovery(endpoint);
  std::vector<std::string> lost;
  std::optional<Unknown> unread;
  for (const TypedObject& item : *items) {
    const bool is_derived =
        is_namespace && (is_automatic(item, *items) || follows_its_owner(item.object, apis));
    const auto goes = is_derived || item.object.is_terminating() ? true : will_be_deleted(item);
    if (goes.is_unknown()) {
      unread = goes.unknown();
    } else if (!*goes) {
      // Messages show only the first few objects, and a claim matters most.
      lost.insert(item.type.kind == "PersistentVolumeClaim" ? lost.begin() : lost.end(),
                  describe(item.object.ref(item.type)));
    }
  }
  return unread ? Required<std::vector<std::string>>(*unread) : lost;
}

}  // namespace

bool is_container(const Object& object) {
  return is_kind(object, kinds::k_namespace) || is_kind(object, kinds::k_crd);
}

SearchResult search_by_label(View& view, const Endpoint& endpoint, const std::string& selector) {
  return search_types(view, endpoint, {.label_selector = selector},
                      [](const ResourceType& type) { return type.kind != kinds::k_event.kind; });
}

Required<std::vector<TypedObject>> contents_of(View& view, const Endpoint& endpoint,
                                               const std::string& ns) {
  auto items =
      list_contents(view, endpoint, ns, [](const ResourceType& type) { return type.namespaced; });
  const auto omitted = undiscovered_definition(view, endpoint);
  if (items.is_unknown() || omitted.is_absent()) {
    return items;
  }
  return omitted.is_unknown() ? omitted.unknown() : not_discovered(view, endpoint, *omitted);
}

Required<std::vector<std::string>> lost_with(View& view, const Endpoint& endpoint,
                                             const Object& container,
                                             const WillBeDeleted& will_be_deleted) {
  return find_lost(view, endpoint, container, [&](const TypedObject& item) -> Required<bool> {
    if (will_be_deleted(item.object)) {
      return true;
    }
    if (item.object.label(k_managed_label).empty()) {
      return false;
    }
    // Karmada may have deleted the object after it was listed, and before the caller looked for the
    // objects to delete. A failed read leaves the list's answer standing.
    const auto live = view.get(endpoint, item.object.ref(item.type), ReadMode::once);
    return live.is_pending() ? Required<bool>(live.unknown())
                             : live.is_absent() || (live.is_present() && live->is_terminating());
  });
}

Required<std::vector<std::string>> lost_beyond_works(View& view, const Endpoint& endpoint,
                                                     const Object& container,
                                                     const std::string& cluster, ReadMode works) {
  return find_lost(view, endpoint, container, [&](const TypedObject& item) {
    return is_deleted_by_work(view, endpoint, item, execution_namespace(cluster), works);
  });
}

}  // namespace core
