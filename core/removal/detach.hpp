#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/api/work.hpp"
#include "core/removal/verdict.hpp"
#include "core/removal/volumes.hpp"

// The rule for a detach: data stays unless the user opts in, and so does whatever a copy that stays
// needs. No replacement is asked for.
namespace core::removal {

struct DetachOptions {
  std::optional<Site> member;  ///< Without a way in, the Works alone are judged.
  Keep keep = Keep::once;      ///< How to read the copies there.
  bool keeps_workloads = false;
  bool deletes_volumes = false;
  bool shares_member = false;  ///< Another control plane relies on the impersonator's role.
};

struct JudgedWork {
  /// For an object that an earlier detach left unchecked, a Work that exists only here.
  Work work;
  bool is_leftover = false;
  bool is_anothers = false;  ///< Another control plane manages the copy, so its marks stay too.
  /// The Work's objects on the member. Where they could not be read, the manifests.
  Objects copies;
  Verdict verdict = Verdict::stay(Reason::unchecked, "it has not been judged");
  Volumes volumes;  ///< What is deleted with the copies, or would be.
  /// The member stopped answering before the volumes were known.
  std::optional<Unknown> outage;
  Volumes retained;  ///< The claims of a StatefulSet that outlive it.
};

/// A verdict for each Work and then for each leftover. A Work that would take volumes with it, and
/// that nothing else keeps, stays for `Reason::volumes`. Unknown only while a read is unanswered.
[[nodiscard]] Observed<std::vector<JudgedWork>> judge_detach(View& view,
                                                             const std::vector<Work>& works,
                                                             const Objects& leftovers,
                                                             const DetachOptions& options);

/// Whether the binding's object runs on no cluster but the ones that are `leaving`. Never absent.
[[nodiscard]] Observed<bool> is_only_copy(View& view, const Object& binding,
                                          const std::string& member,
                                          const std::set<std::string>& leaving);

/// The data question for a copy whose Cluster someone has deleted by other means than a detach of
/// ours. Unknown only while a read is unanswered, and never absent.
[[nodiscard]] Observed<Verdict> judge_undetached(View& view, const Site& member,
                                                 const std::string& cluster,
                                                 const Object& manifest);

/// For a Work as the control plane has it now: the copy's own verdict, or else leave to delete a
/// Work that preserves its objects. That deletion has to be conditional on the Work's version.
[[nodiscard]] Verdict judge_detached_work(const Verdict& of_copy, const Work& work);

}  // namespace core::removal
