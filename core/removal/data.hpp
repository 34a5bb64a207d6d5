#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/removal/verdict.hpp"
#include "core/removal/volumes.hpp"

// The data check: whether removing a copy would delete a volume, or objects that belong to someone
// else. Karmada has no such check.
namespace core::removal {

/// The opt-in. With the value `"true"` on a template or on its policy, a failover or a drain may
/// delete the old copy even though data is deleted with it.
inline constexpr const char* k_opt_in_annotation =
    "musterctl.karmada.io/delete-volumes-on-failover";

/// How to treat a push member that cannot be reached with the credentials that the control plane
/// stores.
enum class MemberAccess {
  required,  ///< As a failed read. The controllers can reach every push member that is Ready.
  optional,  ///< As having no access. A command may run where members cannot be reached.
};

/// A binding's Work for one cluster, and that Work's manifest.
struct BoundWork {
  Object work;
  Object manifest;
};

/// The result is absent if there is no such Work, or if the Work has no manifest.
[[nodiscard]] Observed<BoundWork> bound_work(View& view, const Binding& binding,
                                             const std::string& cluster);

/// A connection to the member with the credentials that the control plane stores. The result is
/// absent if the member cannot be accessed: the Cluster names no credentials, or the connection
/// fails to a pull member, or to a push member under `MemberAccess::optional`.
[[nodiscard]] Observed<Endpoint> connect_to_member(View& view, const Cluster& member,
                                                   MemberAccess member_access);

/// The volumes that would be deleted with one of the Work's manifests. They are listed on the
/// member if `member` is present, and come from `recorded_volumes` if it is absent.
[[nodiscard]] Observed<Volumes> volumes_of(View& view, const Observed<Endpoint>& member,
                                           const Object& work, const Object& manifest);
/// Those volumes, without access to the member: as musterctl's agent reports them in the Work, or
/// else as the manifest's kind implies. The result is absent if neither tells.
[[nodiscard]] Observed<Volumes> recorded_volumes(const Object& work, const Object& manifest);
/// Turns a result of `volumes_of` into a verdict, without regard to the opt-in. The result is
/// unknown only while a read is pending.
[[nodiscard]] Required<Verdict> judge_volumes(const Observed<Volumes>& volumes);

/// Whether the template or its policy has the opt-in annotation.
[[nodiscard]] Required<bool> has_opt_in(View& view, const Binding& binding);
/// Whether every object of the kind counts as data: a PersistentVolumeClaim, a PersistentVolume, a
/// Namespace or a CRD.
[[nodiscard]] bool is_data_kind(const TemplateRef& resource);

/// The data check of a failover or a drain, for the binding's copy on a member. Nothing is read
/// from a member that is not Ready. The result is unknown only while a read is pending.
[[nodiscard]] Required<Verdict> judge_data(View& view, const Cluster& member,
                                           const Binding& binding, MemberAccess member_access);
/// The data check under `--delete-volumes`. That flag allows deleting volumes, but not deleting the
/// member's own objects along with a Namespace or a CRD.
[[nodiscard]] Required<Verdict> judge_contents(View& view, const Cluster& member,
                                               const Binding& binding, MemberAccess member_access);
/// Keeps a CRD until the claims that its deleted custom resources owned are gone. The member's
/// garbage collector can delete an object's dependents only while the object's kind is served.
[[nodiscard]] Required<Verdict> judge_garbage_collection(View& view, const Endpoint& member,
                                                         const Object& manifest);
/// Keeps a workload whose replacement would start on new, empty volumes, unless it has the opt-in.
[[nodiscard]] Required<Verdict> judge_mounted_volumes(View& view, const Cluster& member,
                                                      const Binding& binding,
                                                      MemberAccess member_access);
/// The result of `retained_claims`, read from the member where it can be accessed. Otherwise the
/// claims follow from a StatefulSet's spec or, for a custom resource, from the report of
/// musterctl's agent in the Work.
[[nodiscard]] Required<Volumes> claims_left_by(View& view, const Cluster& member,
                                               const Object& work, const Object& manifest,
                                               MemberAccess member_access);
/// A clause that names the claims of `claims_left_by`, to append to the reason for a removal. It is
/// empty if no such claim is known.
[[nodiscard]] std::string note_on_claims_left(View& view, const Cluster& member,
                                              const Binding& binding);

/// Turns a failed read into a verdict that keeps the copy. A pending read stays unknown.
[[nodiscard]] Required<Verdict> unchecked(const Unknown& unknown);

}  // namespace core::removal
