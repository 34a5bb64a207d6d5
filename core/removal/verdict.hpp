#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// `Verdict` is the answer to "may this copy be removed from this member now?". The steps that
// delete a Work or a copy each require a verdict that allows the removal.
namespace core::removal {

/// Why a copy stays.
enum class Reason {
  none,                  ///< The copy may be removed.
  volumes,               ///< Deleting the copy would delete a volume.
  contents,              ///< Other objects would be deleted with this Namespace or CRD.
  empty_volume,          ///< The replacement would start without the data of the copy.
  unchecked,             ///< A read has failed, or there is no way to tell what the copy owns.
  placed,                ///< The binding still places the copy on the member.
  suspended,             ///< Dispatching to the member is suspended.
  preserved,             ///< A policy or `--keep-workloads` leaves the copy in place.
  no_replacement,        ///< No other cluster takes over.
  too_few_replicas,      ///< The replacement is meant to run fewer replicas than were moved.
  health_unknown,        ///< The replacement's kind has no health interpretation.
  awaiting_replacement,  ///< The replacement is not applied, or not healthy.
  needed,                ///< Another copy of the same application stays.
  awaiting_dependents,   ///< Objects that need the copy are being removed, and go first.
  member_unready,        ///< The member is not Ready, and a deletion cannot be undone later.
};

/// Whether a copy may be removed, and why. Only core/removal can build a verdict that allows a
/// removal.
class Verdict {
 public:
  /// Keeps the copy. `why` must read well after "the copy stays: ".
  [[nodiscard]] static Verdict stay(Reason reason, std::string why,
                                    std::vector<ObjectRef> volumes = {});
  /// Keeps a copy because another copy that needs it stays. `holder` is that other copy's verdict.
  [[nodiscard]] static Verdict stay_with(const Verdict& holder, std::string why);

  [[nodiscard]] bool allows() const { return m_reason == Reason::none; }
  [[nodiscard]] Reason reason() const { return m_reason; }
  /// The underlying reason. It differs from `reason` only for `Reason::needed`, where it is the
  /// reason why the other copy stays.
  [[nodiscard]] Reason root() const { return m_root; }
  [[nodiscard]] const std::string& why() const { return m_why; }
  /// The claims and volumes that the removal would delete.
  [[nodiscard]] const std::vector<ObjectRef>& volumes() const { return m_volumes; }

  /// Whether the underlying reason is a loss of data, which only an opt-in overrides.
  [[nodiscard]] bool is_for_data() const;
  /// Whether the underlying reason ends by itself, once other copies have started or are gone.
  [[nodiscard]] bool is_temporary() const;

 private:
  friend struct Allowed;
  Verdict() = default;

  Reason m_reason = Reason::none;
  Reason m_root = Reason::none;
  std::string m_why;
  std::vector<ObjectRef> m_volumes;
};

/// Whether the verdict is known, and allows the removal.
[[nodiscard]] inline bool is_allowed(const Observed<Verdict>& verdict) {
  return verdict.is_present() && verdict->allows();
}

/// Throws `std::logic_error` unless the verdict allows the removal.
void require(const Verdict& verdict);

/// Deletes a Work, and so the objects that the Work has put on its member.
[[nodiscard]] Step delete_work(const Verdict& verdict, const Object& work);
/// Deletes a propagated object on a member.
[[nodiscard]] Step delete_copy(const Verdict& verdict, const Endpoint& member,
                               const ResourceType& type, const Object& copy);

}  // namespace core::removal
