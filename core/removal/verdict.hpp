#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// The answer to "may this copy be removed from this member now?", and the steps that need one.
namespace core::removal {

/// Why a copy stays.
enum class Reason {
  none,                  ///< The copy may go.
  volumes,               ///< Deleting the copy would delete a volume.
  contents,              ///< A Namespace or a CRD: other objects would be deleted with it.
  empty_volume,          ///< The replacement would start without the data of the copy.
  unchecked,             ///< A read has failed, or nothing can tell what the copy owns.
  placed,                ///< The binding still places the copy there.
  suspended,             ///< Dispatching to the member is suspended.
  preserved,             ///< A policy or `--keep-workloads` leaves the copy in place.
  no_replacement,        ///< No other cluster takes over.
  too_few_replicas,      ///< The replacement is meant to run fewer replicas than were moved.
  health_unknown,        ///< No rule tells whether the replacement is healthy.
  awaiting_replacement,  ///< The replacement is not applied, or not healthy.
  needed,                ///< Another copy of the same application stays.
  awaiting_front,        ///< The copy goes after those that use it, which are going.
  member_unready,        ///< A deletion that is marked now could not be called off later.
};

/// Only core/removal can make one that allows a removal.
class Verdict {
 public:
  /// `why` follows "the copy stays: ".
  [[nodiscard]] static Verdict stay(Reason reason, std::string why,
                                    std::vector<ObjectRef> volumes = {});
  /// A copy stays because `holder` does, which has a verdict of its own.
  [[nodiscard]] static Verdict stay_with(const Verdict& holder, std::string why);

  [[nodiscard]] bool allows() const { return m_reason == Reason::none; }
  [[nodiscard]] Reason reason() const { return m_reason; }
  /// The same as `reason`, but for `needed` the reason of the copy that this one stays with.
  [[nodiscard]] Reason root() const { return m_root; }
  [[nodiscard]] const std::string& why() const { return m_why; }
  /// The claims and volumes that the removal would delete.
  [[nodiscard]] const std::vector<ObjectRef>& volumes() const { return m_volumes; }

  /// Whether the root is data, which only an opt-in lets go.
  [[nodiscard]] bool is_for_data() const;
  /// Whether the root passes with no help, once other copies have started or gone.
  [[nodiscard]] bool is_temporary() const;

 private:
  friend struct Allowed;
  Verdict() = default;

  Reason m_reason = Reason::none;
  Reason m_root = Reason::none;
  std::string m_why;
  std::vector<ObjectRef> m_volumes;
};

/// Throws `std::logic_error` unless the verdict allows the removal.
void require(const Verdict& verdict);

/// Deletes a Work, and so the objects that the Work has put on its member.
[[nodiscard]] Step delete_work(const Verdict& verdict, const Object& work);
/// Deletes a propagated object on a member.
[[nodiscard]] Step delete_copy(const Verdict& verdict, const Site& member, const ResourceType& type,
                               const Object& copy);

}  // namespace core::removal
