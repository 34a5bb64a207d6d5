#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/removal/data.hpp"
#include "core/removal/references.hpp"
#include "core/removal/replacement.hpp"

// Decides whether a failover or a drain may remove a copy from a member. It runs all three checks
// of docs/removal.md: a healthy replacement exists, no other part of the application still needs
// the copy ("wholeness"), and no data would be lost. Karmada's graceful eviction controller looks
// only at health and a timeout.
namespace core::removal {

/// What the caller intends to do with one binding's copy on the member.
struct Intent {
  enum class Kind {
    stays,
    moves,
    unwanted,  ///< The template is deleted, or the policy no longer selects the member.
  };

  Kind kind = Kind::stays;
  Binding binding;  ///< As it is stored, or as it will be once the move has begun.
  Move move;
};

/// Gives the caller's intent for any binding that has a copy on the member. The result is never
/// absent.
using IntentOf = std::function<Observed<Intent>(const Binding&)>;

struct Options {
  /// Everything is to leave the member. Objects that Pods may rely on without naming them are then
  /// removed last, and a workload that mounts a claim stays unless it has the opt-in annotation.
  bool is_drain = false;
  bool deletes_volumes = false;  ///< The user passed `--delete-volumes`.
  /// A copy counts as gone as soon as its binding no longer wants a Work on the member. This is for
  /// callers that cannot rely on a controller to delete the Work, such as `rescue` and a dry run.
  bool ignores_departing_works = false;
  MemberAccess member_access = MemberAccess::required;
  ReplacementOptions replacement;
  Guards guards;
};

/// Assesses the copies on one member. An assessor caches what it reads, so it must not outlive one
/// reconcile. Each result is unknown only while a read is pending.
class Assessor {
 public:
  Assessor(View& view, Cluster member, Options options, IntentOf intent_of);

  /// Whether the copy may be removed now.
  [[nodiscard]] Required<Verdict> judge(const Intent& intent);
  /// Whether the copy would have to stay even after every replacement had become healthy. If it
  /// would not, the verdict is temporary or allows the removal.
  [[nodiscard]] Required<Verdict> predict(const Intent& intent);
  /// Only the replacement check of `judge`, which reads nothing from the member.
  [[nodiscard]] Required<Verdict> judge_replacement(const Intent& intent);

  /// The bindings that are moving off the member and whose copies directly use this binding's copy.
  [[nodiscard]] Required<std::vector<Binding>> users_of(const Binding& binding);

 private:
  class HolderSearch;

  [[nodiscard]] Required<Verdict> judge_data(const Binding& binding);
  [[nodiscard]] Required<Verdict> judge_wholeness(const Intent& intent);
  /// References are read from Works. So the copy has to wait while another binding of its policy
  /// stays on the member and has no Work there yet.
  [[nodiscard]] Required<Verdict> judge_missing_works(const Intent& intent);
  /// Keeps a CRD or an operator while the member needs it to finish deleting custom resources.
  [[nodiscard]] Required<Verdict> judge_cleanup(const Binding& binding);
  /// The data and replacement checks, without regard to other copies. A lasting reason to stay is
  /// reported in preference to a temporary one.
  [[nodiscard]] const Required<Verdict>& judge_alone(const Intent& intent);
  [[nodiscard]] const Observed<Intent>& intent_for(const Object& work);
  [[nodiscard]] std::shared_ptr<const Required<References>> references_for(const Binding& binding);

  View& m_view;
  Cluster m_member;
  Options m_options;
  IntentOf m_intent_of;
  std::map<std::string, Observed<Intent>> m_intents;  ///< By the Work's name.
  std::map<std::string, Required<Verdict>> m_alone;   ///< By the binding's UID.
};

/// Which objects `has_frontend_moved` follows from a copy, directly or through other objects.
enum class Front {
  routes,     ///< Objects that route to the copy or select it, such as an Ingress or a Service.
  users_too,  ///< Those, and also the workloads that use the copy or are its backends.
};

/// Whether an object that depends on the copy (see `Front`) has already moved from the member to a
/// replacement cluster, in an eviction that started no more than a minute before `began`.
/// Cancelling the copy's own eviction would then split the application across clusters.
[[nodiscard]] Required<bool> has_frontend_moved(View& view, const Intent& intent,
                                                const std::string& member, Time began,
                                                Front front = Front::routes);

/// Whether an object that routes to the copy on the member, or selects it, is itself being evicted
/// from one of the copy's replacement clusters, and so may be put back there.
[[nodiscard]] Required<bool> may_frontend_follow(View& view, const Intent& intent,
                                                 const std::string& member);

/// The verdict for a removal that Karmada would make with none of these checks, for simulating
/// Karmada. It never allows the removal while the guard `make_before_break` is on.
[[nodiscard]] Verdict judge_as_karmada(const Guards& guards, std::string why);

}  // namespace core::removal
