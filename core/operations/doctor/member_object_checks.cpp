#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/membership/ownership.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/member_checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool may_come_from_a_work(const kubeio::ApiResource& resource) {
  return resource.preferred && is_propagated_type(resource.type) &&
         kubeio::contains(resource.verbs, "list") && kubeio::contains(resource.verbs, "delete");
}

/// Whether the object has the label `karmada.io/managed` although it never came from a Work.
/// Controllers copy labels to the objects that they create, such as a Service's Endpoints, and
/// older releases of Karmada put the label on their own ServiceAccounts.
bool has_label_without_work(const ResourceType& type, const Object& object) {
  const bool is_endpoints = type.kind == "Endpoints" || type.kind == "EndpointSlice";
  const bool names_work = !object.annotation(k_work_name_annotation).empty();
  return !object.meta().owners.empty() ||
         (!names_work && (is_endpoints || creator_of(object) != Creator::other));
}

/// Returns the evidence that the object is an orphan, or an empty string. A terminating object is
/// never an orphan, but gets a finding if its deletion is stuck.
std::string inspect_object(Inspection& inspection, const ResourceType& type, const Object& object,
                           const std::unordered_set<std::string>& attached) {
  const std::string& name = inspection.member.name;
  const std::string propagated_as = cluster_of_work(object.annotation(k_work_namespace_annotation));
  const ObjectRef ref = object.ref(type);
  const bool is_of_other_attachment = propagated_as != name && attached.contains(propagated_as);
  if (has_label_without_work(type, object) || is_of_other_attachment) {
    return "";
  }
  if (object.is_terminating()) {
    const Duration age = inspection.view.server_time(inspection.endpoint) - *object.meta().deleted;
    if (age >= inspection.options.stuck_after) {
      inspection.add(
          checks::k_removal_stuck, describe(ref),
          fmt::format("its deletion on the member began {} ago: it is held by {}", time_span(age),
                      object.meta().finalizers.empty() && type == kinds::k_namespace
                          ? "the objects in it"
                          : describe_finalizers(object)),
          hints::kubectl(name, "describe", ref));
    }
  } else if (!inspection.shares_name &&
             !inspection.snapshot.has_work_for(name, type.kind, object)) {
    return fmt::format(
        "it is labelled as managed by Karmada{}, but no Work contains it, so nothing will update "
        "or delete it",
        propagated_as.empty() || propagated_as == name
            ? ""
            : " under the cluster name " + propagated_as);
  }
  return "";
}

/// Appends the orphans that `query` selects, which are listed again because the first list had only
/// metadata. `evidence` maps each orphan's UID to its evidence.
void add_orphans(Inspection& inspection, Query query, const StringMap& evidence,
                 std::vector<OrphanObject>& orphans) {
  query.metadata_only = false;
  const auto objects = inspection.list(query, query.type.plural + " on the member");
  for (const Object& object : objects.value_or(Objects())) {
    if (const auto found = evidence.find(object.uid()); found != evidence.end()) {
      orphans.push_back({query.type, object, found->second});
    }
  }
}

}  // namespace

std::vector<OrphanObject> inspect_objects(Inspection& inspection,
                                          const std::unordered_set<std::string>& attached) {
  if (!inspection.snapshot.works) {
    return {};
  }
  const auto apis = inspection.view.discovery(inspection.endpoint);
  if (apis.has_failed() || (apis.is_present() && (*apis)->resources.empty())) {
    inspection.add_unknown("objects on the member", apis.has_failed()
                                                        ? apis.unknown().error
                                                        : Error{.cause = "it lists no API"});
  }
  if (!apis.is_present()) {
    return {};
  }
  if (!(*apis)->failed.empty()) {
    inspection.add(checks::k_partial_apis, "the member's APIs",
                   "discovery fails for " + kubeio::first_few((*apis)->failed) +
                       ", whose objects cannot be checked",
                   hints::kubectl(inspection.member.name, {"get", "apiservices"}));
  }
  std::vector<std::string> unread;
  Error failure;
  std::vector<OrphanObject> orphans;
  for (const kubeio::ApiResource& resource : (*apis)->resources) {
    if (!may_come_from_a_work(resource)) {
      continue;
    }
    const Query query{.type = resource.type,
                      .label_selector = std::string(k_managed_label) + "=true",
                      .metadata_only = true};
    const auto objects = inspection.view.list(inspection.endpoint, query, ReadMode::once);
    if (objects.has_failed()) {
      unread.push_back(resource.type.plural);
      failure = objects.unknown().error;
    }
    StringMap evidence;
    for (const Object& object : objects.is_present() ? *objects : Objects()) {
      if (auto why = inspect_object(inspection, resource.type, object, attached); !why.empty()) {
        evidence[object.uid()] = std::move(why);
      }
    }
    if (!evidence.empty()) {
      add_orphans(inspection, query, evidence, orphans);
    }
  }
  if (!unread.empty()) {
    inspection.add_unknown(kubeio::first_few(unread) + " on the member", failure);
  }
  return orphans;
}

}  // namespace core
