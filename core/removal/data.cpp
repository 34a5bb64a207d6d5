#include "core/removal/data.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/allowed.hpp"
#include "core/removal/contents.hpp"
#include "core/removal/manifest_references.hpp"
#include "core/removal/volume_report.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

Verdict judge_data_kind(const TemplateRef& resource) {
  if (resource.is(kinds::k_namespace)) {
    return Verdict::stay(Reason::contents, "deleting a Namespace deletes everything in it");
  }
  if (resource.is(kinds::k_crd)) {
    return Verdict::stay(Reason::contents, "deleting a CRD deletes every object of its kind");
  }
  const ResourceType& type = resource.is(k_claim_type) ? k_claim_type : k_volume_type;
  return Verdict::stay(Reason::volumes, "deleting it would delete a volume",
                       {{type, resource.ns, resource.name}});
}

std::string describe_volumes(const Volumes& volumes) {
  std::vector<std::string> names;
  for (const ObjectRef& volume : volumes) {
    names.push_back(describe(volume));
  }
  return kubeio::first_few(names);
}

/// The manifest of the binding's Work for the member. The result is absent if there is none.
Observed<Object> manifest_on(View& view, const Cluster& member, const Binding& binding) {
  const auto work = work_of_binding(view, binding, member.name);
  if (work.is_unknown()) {
    return work.unknown();
  }
  const auto manifest = work.is_present() ? first_manifest(*work) : std::nullopt;
  return manifest ? Observed<Object>(*manifest) : Absent();
}

/// Keeps a Namespace or a CRD that holds objects which no Work of this member would delete.
Observed<Verdict> judge_container_contents(View& view, const Cluster& member,
                                           const Binding& binding, MemberAccess member_access) {
  const auto manifest = manifest_on(view, member, binding);
  const auto endpoint =
      manifest.is_present() ? connect_to_member(view, member, member_access) : Absent();
  if (manifest.is_unknown() || endpoint.is_unknown()) {
    return unchecked(manifest.is_unknown() ? manifest.unknown() : endpoint.unknown());
  }
  if (manifest.is_absent()) {
    return Allowed::because("it has no Work there");
  }
  if (endpoint.is_absent()) {
    return Verdict::stay(Reason::contents,
                         "it may hold the member's own objects, and the member cannot be "
                         "accessed to check");
  }
  const auto copy = view.get(
      *endpoint,
      manifest->ref(binding.resource.kind == kinds::k_crd.kind ? kinds::k_crd : kinds::k_namespace),
      ReadMode::watch);
  const auto lost = copy.is_absent() ? std::vector<std::string>()
                                     : lost_beyond_works(view, *endpoint, *manifest, member.name,
                                                         ReadMode::watch_all);
  if (lost.is_unknown()) {
    return unchecked(lost.unknown());
  }
  return lost->empty()
             ? Allowed::because("it holds only what was propagated")
             : Verdict::stay(Reason::contents, "it also holds " + kubeio::first_few(*lost) +
                                                   ", which Karmada does not delete");
}

/// Keeps a copy that owns a volume, or may own one.
Observed<Verdict> judge_owned_volumes(View& view, const Cluster& member, const Binding& binding,
                                      MemberAccess member_access) {
  const auto work = work_of_binding(view, binding, member.name);
  if (work.is_unknown()) {
    return unchecked(work.unknown());
  }
  const auto manifest = work.is_present() ? first_manifest(*work) : std::nullopt;
  if (!manifest) {
    return Allowed::because("it has no Work there");
  }
  if (!member.is_ready()) {
    const auto known = judge_volumes(recorded_volumes(*work, *manifest));
    return known->allows() ? Verdict::stay(Reason::member_unready, member.name + " is not Ready")
                           : *known;
  }
  const auto endpoint = connect_to_member(view, member, member_access);
  if (const auto doubt =
          endpoint.is_absent() ? why_report_is_unconfirmed(view, member, *work) : std::nullopt) {
    return unchecked(*doubt);
  }
  return judge_volumes(volumes_of(view, endpoint, *work, *manifest));
}

Observed<Verdict> unless_opted_in(View& view, const Binding& binding, Observed<Verdict> verdict) {
  if (verdict.is_present() && verdict->allows()) {
    return verdict;
  }
  const auto opt_in = has_opt_in(view, binding);
  if (opt_in.is_pending()) {
    return opt_in.unknown();
  }
  return opt_in.is_present() && *opt_in ? Allowed::because("its data may be deleted") : verdict;
}

}  // namespace

Observed<Endpoint> connect_to_member(View& view, const Cluster& member,
                                     MemberAccess member_access) {
  if (!member.secret) {
    return Absent();
  }
  auto endpoint = verified_endpoint(view, member, stored_endpoint(view, member));
  if (!endpoint.has_failed() ||
      (member.mode == SyncMode::push && member_access == MemberAccess::required)) {
    return endpoint;
  }
  // A push member that answers with a transient HTTP error can be reached, so the read is retried.
  const Error& error = endpoint.unknown().error;
  return kubeio::is_transient(error) && error.status != 0 && member.mode == SyncMode::push
             ? endpoint
             : Absent();
}

Observed<Volumes> volumes_of(View& view, const Observed<Endpoint>& member, const Object& work,
                             const Object& manifest) {
  if (member.is_absent()) {
    return recorded_volumes(work, manifest);
  }
  return member.is_present() ? volumes_on_member(view, *member, manifest) : member.unknown();
}

Observed<Volumes> recorded_volumes(const Object& work, const Object& manifest) {
  // musterctl's agent reports Unknown when it cannot list the claims. That does not mean there are
  // none.
  if (const auto said = find_condition(work, k_owns_volumes_condition);
      said && said->status == "Unknown") {
    return Unknown{{.cause = said->message}};
  }
  if (auto reported = reported_volumes(work)) {
    return *reported;
  }
  const auto usual = volumes_by_kind(manifest);
  return usual ? Observed<Volumes>(*usual) : Absent();
}

Observed<Verdict> judge_volumes(const Observed<Volumes>& volumes) {
  if (volumes.is_unknown()) {
    return unchecked(volumes.unknown());
  }
  if (volumes.is_absent()) {
    return Verdict::stay(Reason::volumes,
                         "it may own a volume, and the member cannot be accessed to check");
  }
  if (volumes->empty()) {
    return Allowed::because("it owns no volume");
  }
  return Verdict::stay(Reason::volumes, "deleting it would delete " + describe_volumes(*volumes),
                       *volumes);
}

Observed<bool> has_opt_in(View& view, const Binding& binding) {
  const auto policy = claiming_policy(binding.object);
  bool is_given = false;
  for (const Observed<Object>& holder :
       {template_of(view, binding), policy ? view.get(k_control_plane, *policy, ReadMode::watch_all)
                                           : Observed<Object>(Absent())}) {
    if (holder.is_unknown() && !is_given) {
      return holder.unknown();
    }
    is_given =
        is_given || (holder.is_present() && holder->annotation(k_opt_in_annotation) == "true");
  }
  return is_given;
}

bool is_data_kind(const TemplateRef& resource) {
  return resource.is(k_claim_type) || resource.is(k_volume_type) ||
         resource.is(kinds::k_namespace) || resource.is(kinds::k_crd);
}

Observed<Verdict> judge_data(View& view, const Cluster& member, const Binding& binding,
                             MemberAccess member_access) {
  return unless_opted_in(view, binding,
                         is_data_kind(binding.resource)
                             ? judge_data_kind(binding.resource)
                             : judge_owned_volumes(view, member, binding, member_access));
}

Observed<Verdict> judge_contents(View& view, const Cluster& member, const Binding& binding,
                                 MemberAccess member_access) {
  const bool holds_objects =
      binding.resource.is(kinds::k_namespace) || binding.resource.is(kinds::k_crd);
  return holds_objects && member.is_ready()
             ? unless_opted_in(view, binding,
                               judge_container_contents(view, member, binding, member_access))
             : Allowed::because("its data may be deleted");
}

Observed<Verdict> judge_garbage_collection(View& view, const Endpoint& member,
                                           const Object& manifest) {
  const auto claims = claims_to_collect(view, member, manifest);
  if (claims.is_unknown()) {
    return unchecked(claims.unknown());
  }
  return claims->empty()
             ? Allowed::because("no claim is left to collect")
             : Verdict::stay(
                   Reason::awaiting_dependents,
                   "it is removed only after the member's garbage collector has deleted " +
                       describe_volumes(*claims));
}

Observed<Volumes> claims_left_by(View& view, const Cluster& member, const Object& work,
                                 const Object& manifest, MemberAccess member_access) {
  const bool is_custom = !is_built_in(manifest.text("apiVersion"));
  const Volumes expected =
      is_custom ? reported_retained_claims(work) : *retained_claims(view, std::nullopt, manifest);
  if (!member.is_ready() || (expected.empty() && !is_custom)) {
    return expected;
  }
  const auto endpoint = connect_to_member(view, member, member_access);
  if (endpoint.is_unknown()) {
    return endpoint.unknown();
  }
  return endpoint.is_present() ? retained_claims(view, *endpoint, manifest) : expected;
}

std::string note_on_claims_left(View& view, const Cluster& member, const Binding& binding) {
  const auto work = work_of_binding(view, binding, member.name);
  const auto manifest = work.is_present() ? first_manifest(*work) : std::nullopt;
  const auto claims =
      manifest ? claims_left_by(view, member, *work, *manifest, MemberAccess::optional) : Volumes();
  return !claims.is_present() || claims->empty()
             ? ""
             : "; its data is not moved, and remains in " + describe_volumes(*claims);
}

Observed<Verdict> judge_mounted_volumes(View& view, const Cluster& member, const Binding& binding,
                                        MemberAccess member_access) {
  const auto resource = template_of(view, binding);
  const auto found = resource.is_present() ? read_manifest_references(view, *resource) : Absent();
  if (resource.is_unknown() || found.is_unknown()) {
    return unchecked(resource.is_unknown() ? resource.unknown() : found.unknown());
  }
  const auto is_claim = [](const NamedObject& one) { return one.kind == k_claim_type.kind; };
  if (found.is_absent()) {
    return Allowed::because("it has no template");
  }
  if (kubeio::at(resource->json(), "spec.volumeClaimTemplates").empty() &&
      std::none_of(found->uses.begin(), found->uses.end(), is_claim)) {
    const auto work = work_of_binding(view, binding, member.name);
    const auto retained = work.is_unknown()
                              ? work.unknown()
                              : claims_left_by(view, member, work.is_present() ? *work : Object(),
                                               *resource, member_access);
    if (retained.is_unknown()) {
      return unchecked(retained.unknown());
    }
    if (retained->empty()) {
      return Allowed::because("it mounts no volume");
    }
  }
  return unless_opted_in(
      view, binding,
      Verdict::stay(Reason::empty_volume, "its new copy would start on an empty volume"));
}

Observed<Verdict> unchecked(const Unknown& unknown) {
  if (unknown.pending) {
    return unknown;
  }
  return Verdict::stay(Reason::unchecked, "it cannot be checked: " + unknown.error.cause);
}

}  // namespace core::removal
