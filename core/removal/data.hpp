#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/removal/verdict.hpp"
#include "core/removal/volumes.hpp"

// The data question: would removing a copy delete a volume, or other people's objects?
namespace core::removal {

/// On a template or on its policy: `"true"` lets a failover or a drain delete the old copy,
/// although data goes with it.
inline constexpr const char* k_opt_in_annotation =
    "musterctl.karmada.io/delete-volumes-on-failover";

/// What it means that a push member cannot be reached with its stored credentials.
enum class Reach {
  required,  ///< A failed look. The controllers reach every push member that is Ready.
  optional,  ///< No way in. A command may run where the members cannot be reached.
};

/// The member, through the credentials that the control plane stores. Absent where there is no way
/// in: the Cluster names no credentials, or a pull member cannot be reached with them.
[[nodiscard]] Observed<Site> way_into(View& view, const Cluster& member,
                                      Reach reach = Reach::required);

/// What would be deleted with one of the Work's manifests: as the member shows if there is a way
/// in, or else as our agent reports, or else as the kind implies. Absent if none of them tells.
[[nodiscard]] Observed<Volumes> volumes_of(View& view, const Observed<Site>& member,
                                           const Object& work, const Object& manifest);
/// The same with no way in.
[[nodiscard]] Observed<Volumes> recorded_volumes(const Object& work, const Object& manifest);
/// That answer as a verdict, with no opt-in. Unknown only while a read is unanswered.
[[nodiscard]] Observed<Verdict> judge_volumes(const Observed<Volumes>& volumes);

/// Whether the template or its policy has the opt-in. Never absent.
[[nodiscard]] Observed<bool> has_opt_in(View& view, const Binding& binding);
/// Whether every copy of the kind is data: a claim, a volume, a Namespace or a CRD.
[[nodiscard]] bool is_data_kind(const TemplateRef& resource);

/// The data question of a failover or a drain, for the binding's copy on a member. A member that
/// is not Ready is not looked at. Unknown only while a read is unanswered, and never absent.
[[nodiscard]] Observed<Verdict> judge_data(View& view, const Cluster& member,
                                           const Binding& binding, Reach reach = Reach::required);
/// The data question under `--delete-volumes`, which lets volumes go, but not the member's own
/// objects in a Namespace or of a CRD's kind.
[[nodiscard]] Observed<Verdict> judge_contents(View& view, const Cluster& member,
                                               const Binding& binding, Reach reach);
/// A CRD stays until the claims of its deleted objects have gone. The member's garbage collector
/// cannot delete what an object has owned unless it knows the object's kind.
[[nodiscard]] Observed<Verdict> judge_collected(View& view, const Site& member,
                                                const Object& manifest);
/// Whether the workload's replacement would start on new, empty volumes, with no opt-in.
[[nodiscard]] Observed<Verdict> judge_mounted_volumes(View& view, const Cluster& member,
                                                      const Binding& binding, Reach reach);
/// `retained_claims`, through whatever way into the member there is, or else as our agent reports
/// them in the Work. Never absent.
[[nodiscard]] Observed<Volumes> claims_left_by(View& view, const Cluster& member,
                                               const Object& work, const Object& manifest,
                                               Reach reach);
/// Names those claims, to be added to the reason why a copy goes. Empty if none is known.
[[nodiscard]] std::string note_on_claims_left(View& view, const Cluster& member,
                                              const Binding& binding);

/// A read that has failed, as a verdict. One that is unanswered stays unknown.
[[nodiscard]] Observed<Verdict> unchecked(const Unknown& unknown);

}  // namespace core::removal
