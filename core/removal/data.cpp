#include "core/removal/data.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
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

/// Keeps a Namespace or a CRD that holds objects which no Work of this member would delete.
Required<Verdict> judge_container_contents(View& view, const Cluster& member,
                                           const Binding& binding, MemberAccess member_access) {
  const auto copy = bound_work(view, binding, member.name);
  if (copy.is_absent()) {
    return Allowed::because("it has no Work there");
  }
  const auto endpoint =
      copy.is_present() ? connect_to_member(view, member, member_access) : copy.unknown();
  if (endpoint.is_unknown()) {
    return unchecked(endpoint.unknown());
  }
  if (endpoint.is_absent()) {
    return Verdict::stay(Reason::contents,
                         "it may hold the member's own objects, and the member cannot be "
                         "accessed to check");
  }
  const ResourceType& type = binding.resource.is(kinds::k_crd) ? kinds::k_crd : kinds::k_namespace;
  const auto live = view.get(*endpoint, copy->manifest.ref(type), ReadMode::watch);
  const auto lost = live.is_absent() ? std::vector<std::string>()
                                     : lost_beyond_works(view, *endpoint, copy->manifest,
                                                         member.name, ReadMode::watch_all);
  if (lost.is_unknown()) {
    return unchecked(lost.unknown());
  }
  return lost->empty()
             ? Allowed::because("it holds only what was propagated")
             : Verdict::stay(Reason::contents, "it also holds " + kubeio::first_few(*lost) +
                                                   ", which Karmada does not delete");
}

/// Keeps a copy that owns a volume, or may own one.
Required<Verdict> judge_owned_volumes(View& view, const Cluster& member, const Binding& binding,
                                      MemberAccess member_access) {
  const auto copy = bound_work(view, binding, member.name);
  if (copy.is_unknown()) {
    return unchecked(copy.unknown());
  }
  if (copy.is_absent()) {
    return Allowed::because("it has no Work there");
  }
  const auto& [work, manifest] = *copy;
  if (!member.is_ready()) {
    const auto known = judge_volumes(recorded_volumes(work, manifest));
    return known->allows() ? Verdict::stay(Reason::member_unready, member.name + " is not Ready")
                           : *known;
  }
  const auto endpoint = connect_to_member(view, member, member_access);
  if (const auto doubt =
          endpoint.is_absent() ? why_report_is_unconfirmed(view, member, work) : std::nullopt) {
    return unchecked(*doubt);
  }
  return judge_volumes(volumes_of(view, endpoint, work, manifest));
}

Required<Verdict> unless_opted_in(View& view, const Binding& binding, Required<Verdict> verdict) {
  if (is_allowed(verdict)) {
    return verdict;
  }
  const auto opt_in = has_opt_in(view, binding);
  if (opt_in.is_pending()) {
    return opt_in.unknown();
  }
  return opt_in.is_present() && *opt_in ? Allowed::because("its data may be deleted") : verdict;
}

}  // namespace

Observed<BoundWork> bound_work(View& view, const Binding& binding, const std::string& cluster) {
  const auto work = work_of_binding(view, binding, cluster);
  if (work.is_unknown()) {
    return work.unknown();
  }
  const auto manifest = work.is_present() ? first_manifest(*work) : std::nullopt;
  return manifest ? BoundWork{*work, *manifest} : Observed<BoundWork>(Absent());
}

Observed<Endpoint> connect_to_member(View& view, const Cluster& member,
                                     MemberAccess member_access) {
  if (!member.secret) {
    return Absent();
  }
  Observed<Endpoint> endpoint = verified_endpoint(view, member, stored_endpoint(view, member));
  if (!endpoint.has_failed()) {
    return endpoint;
  }
  // A push member that answers with a transient HTTP error can be reached, so the read is retried.
  const Error& error = endpoint.unknown().error;
  const bool has_answered = kubeio::is_transient(error) && error.status != 0;
  const bool is_retried =
      member.mode == SyncMode::push && (member_access == MemberAccess::required || has_answered);
  return is_retried ? endpoint : Absent();
}

Observed<Volumes> volumes_of(View& view, const Observed<Endpoint>& member, const Object& work,
                             const Object& manifest) {
  if (member.is_absent()) {
    return recorded_volumes(work, manifest);
  }
  return member.is_present() ? volumes_on_member(view, *member, manifest) : member.unknown();
}

Observed<Volumes> recorded_volumes(const Object& work, const Object& manifest) {
  if (auto reported = reported_volumes(work); !reported.is_absent()) {
    return reported;
  }
  const auto usual = volumes_by_kind(manifest);
  return usual ? Observed<Volumes>(*usual) : Absent();
}

Required<Verdict> judge_volumes(const Observed<Volumes>& volumes) {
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

Required<bool> has_opt_in(View& view, const Binding& binding) {
  const auto opts_in = [](const Observed<Object>& holder) {
    return holder.is_present() && holder->annotation(k_opt_in_annotation) == "true";
  };
  const auto resource = template_of(view, binding);
  const auto claimant = claiming_policy(binding.object);
  const auto policy =
      claimant ? view.get(k_control_plane, *claimant, ReadMode::watch_all) : Absent();
  if (const Unknown* unknown = first_unknown(resource, policy);
      unknown != nullptr && !opts_in(resource)) {
    return *unknown;
  }
  return opts_in(resource) || opts_in(policy);
}

bool is_data_kind(const TemplateRef& resource) {
  return resource.is(k_claim_type) || resource.is(k_volume_type) ||
         resource.is(kinds::k_namespace) || resource.is(kinds::k_crd);
}

Required<Verdict> judge_data(View& view, const Cluster& member, const Binding& binding,
                             MemberAccess member_access) {
  return unless_opted_in(view, binding,
                         is_data_kind(binding.resource)
                             ? judge_data_kind(binding.resource)
                             : judge_owned_volumes(view, member, binding, member_access));
}

Required<Verdict> judge_contents(View& view, const Cluster& member, const Binding& binding,
                                 MemberAccess member_access) {
  const bool holds_objects =
      binding.resource.is(kinds::k_namespace) || binding.resource.is(kinds::k_crd);
  return holds_objects && member.is_ready()
             ? unless_opted_in(view, binding,
                               judge_container_contents(view, member, binding, member_access))
             : Allowed::because("its data may be deleted");
}

Required<Verdict> judge_garbage_collection(View& view, const Endpoint& member,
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

Required<Volumes> claims_left_by(View& view, const Cluster& member, const Object& work,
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
  const auto copy = bound_work(view, binding, member.name);
  const auto claims = copy.is_present() ? claims_left_by(view, member, copy->work, copy->manifest,
                                                         MemberAccess::optional)
                                        : Volumes();
  return claims.is_unknown() || claims->empty()
             ? ""
             : "; its data is not moved, and remains in " + describe_volumes(*claims);
}

Required<Verdict> judge_mounted_volumes(View& view, const Cluster& member, const Binding& binding,
                                        MemberAccess member_access) {
  const auto resource = template_of(view, binding);
  if (resource.is_absent()) {
    return Allowed::because("it has no template");
  }
  const auto found =
      resource.is_present() ? read_manifest_references(view, *resource) : resource.unknown();
  if (found.is_unknown()) {
    return unchecked(found.unknown());
  }
  const auto is_claim = [](const NamedObject& one) { return one.kind == k_claim_type.kind; };
  if (at(resource->json(), "spec.volumeClaimTemplates").empty() &&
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

Required<Verdict> unchecked(const Unknown& unknown) {
  if (unknown.pending) {
    return unknown;
  }
  return Verdict::stay(Reason::unchecked, "it cannot be checked: " + unknown.error.cause);
}

}  // namespace core::removal
