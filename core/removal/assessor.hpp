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

// The rule for a failover and a drain, which asks all three questions: replacement, wholeness and
// data.
namespace core::removal {

/// What the caller means to do with a binding's copy on the member.
struct Intent {
  enum class Kind {
    stays,
    moves,
    unwanted,  ///< Its template is deleted, or its policy no longer selects the member.
  };

  Kind kind = Kind::stays;
  Binding binding;  ///< As it is, or as it will be once the move has begun.
  Move move;
};

/// Never absent.
using IntentOf = std::function<Observed<Intent>(const Binding&)>;

struct Options {
  /// Everything is to leave the member, so what Pods rely on without naming it goes last, and a
  /// workload is not parted from its volumes.
  bool is_drain = false;
  bool deletes_volumes = false;
  /// A copy counts as gone once its binding has let it go, since no controller may be acting.
  bool ignores_departing_works = false;
  Reach reach = Reach::required;
  ReplacementOptions replacement;
  Guards guards;
};

/// Judges the copies on one member, for the length of one decision. Each answer is unknown only
/// while a read is unanswered, and is never absent.
class Assessor {
 public:
  Assessor(View& view, Cluster member, Options options, IntentOf intent_of);

  /// May the copy be removed now?
  [[nodiscard]] Observed<Verdict> judge(const Intent& intent);
  /// Would the copy have to stay even after every replacement had become healthy? If not, the
  /// verdict is temporary or allows the removal.
  [[nodiscard]] Observed<Verdict> foresee(const Intent& intent);
  /// The first question of `judge` alone, which needs no look at the member.
  [[nodiscard]] Observed<Verdict> judge_replacement(const Intent& intent);

  /// The bindings whose copies on the member use this one's directly.
  [[nodiscard]] Observed<std::vector<Binding>> users_of(const Binding& binding);

 private:
  class Search;

  [[nodiscard]] Observed<Verdict> judge_data(const Binding& binding);
  [[nodiscard]] Observed<Verdict> judge_wholeness(const Intent& intent);
  /// An application is read from its Works, so it is not known whole while one of them is missing.
  [[nodiscard]] Observed<Verdict> judge_missing_works(const Intent& intent);
  /// Whether the member still needs a CRD or an operator to finish what has been deleted there.
  [[nodiscard]] Observed<Verdict> judge_cleanup(const Binding& binding);
  /// Replacement and data, with a lasting objection ahead of a temporary one.
  [[nodiscard]] const Observed<Verdict>& judge_alone(const Intent& intent);
  [[nodiscard]] const Observed<Intent>& intent_for(const Object& work);
  [[nodiscard]] std::shared_ptr<const Observed<References>> references_for(const Binding& binding);

  View& m_view;
  Cluster m_member;
  Options m_options;
  IntentOf m_intent_of;
  std::map<std::string, Observed<Intent>> m_intents;  ///< By the Work's name.
  std::map<std::string, Observed<Verdict>> m_alone;   ///< By the binding's UID.
};

/// What counts as being in front of a copy, directly or through others.
enum class Front {
  routes,     ///< What routes to it or selects it.
  users_too,  ///< Also the workloads that use it or are behind it.
};

/// Whether what is in front of the copy has already moved from the member to a replacement, in an
/// eviction that began at about that time. Taking the copy back would then split its application.
[[nodiscard]] Observed<bool> has_front_left(View& view, const Intent& intent,
                                            const std::string& member, Time began,
                                            Front front = Front::routes);

/// Karmada's own rule, for forecasts. It allows nothing while `make_before_break` is on.
[[nodiscard]] Verdict judge_as_karmada(const Guards& guards, std::string why);

}  // namespace core::removal
