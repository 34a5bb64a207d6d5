#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/api/work.hpp"
#include "core/removal/verdict.hpp"
#include "core/removal/volumes.hpp"

// Decides which copies a detach (`unjoin` or `unregister`) may delete. Data stays unless the user
// opts in, and so does everything that a remaining copy needs. No replacement is required.
namespace core::removal {

struct DetachOptions {
  std::optional<Endpoint> member;  ///< If the member cannot be accessed, only the Works are read.
  ReadMode read_mode = ReadMode::once;  ///< How to read the copies on the member.
  bool keeps_workloads = false;
  bool deletes_volumes = false;
  /// Another control plane uses the member too, and needs the impersonator's ClusterRole.
  bool shares_member = false;
};

/// A Work, with the verdict on its copies and the facts behind that verdict.
struct JudgedWork {
  /// If `is_leftover` is set, this Work exists only in memory and wraps the leftover object.
  Work work;
  /// The copy has no Work: an earlier detach kept it because it could not be checked.
  bool is_leftover = false;
  /// Another control plane manages the copy, so Karmada's labels and annotations stay on it too.
  bool is_managed_elsewhere = false;
  /// The Work's objects on the member. Where an object could not be read, its manifest is used.
  Objects copies;
  Verdict verdict = Verdict::stay(Reason::unchecked, "it has not been judged");
  Volumes volumes;  ///< The volumes that deleting the copies would delete.
  /// Set if the member stopped answering before the volumes were known.
  std::optional<Unknown> outage;
  Volumes retained;  ///< The claims that remain on the member after their StatefulSet is deleted.
};

/// A verdict for each Work, followed by one for each leftover object. A Work stays for
/// `Reason::volumes` only if deleting it would delete volumes and there is no other reason to keep
/// it. The result is unknown only while a read is pending.
[[nodiscard]] Required<std::vector<JudgedWork>> judge_detach(View& view,
                                                             const std::vector<Work>& works,
                                                             const Objects& leftovers,
                                                             const DetachOptions& options);

/// Whether the binding's object runs on no cluster other than `member` and those that are
/// `leaving`.
[[nodiscard]] Required<bool> is_only_copy(View& view, const Object& binding,
                                          const std::string& member,
                                          const std::set<std::string>& leaving);

/// The data check for a copy whose Cluster was deleted by some other means than musterctl's detach.
/// The result is unknown only while a read is pending.
[[nodiscard]] Required<Verdict> judge_for_deleted_cluster(View& view, const Endpoint& member,
                                                          const std::string& cluster,
                                                          const Object& manifest);

/// Whether a detach may delete the Work, given the verdict on its copy. A Work that preserves its
/// objects may be deleted even if the copy has to stay. The caller must make that deletion
/// conditional on the Work's resourceVersion.
[[nodiscard]] Verdict judge_detached_work(const Verdict& of_copy, const Work& work);

}  // namespace core::removal
