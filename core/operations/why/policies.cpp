#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/detector/admission.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/operations/why/explain.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::int64_t priority_of(const Object& policy) {
  return integer_at(policy.json(), "spec.priority");
}

const char* selection_text(SelectorMatch match) {
  if (match == SelectorMatch::name) {
    return "by name";
  }
  return match == SelectorMatch::labels ? "by its labels" : "by its kind";
}

/// Explains why `policy_for` has chosen `winner` over `policy`.
std::string why_it_lost(const Object& policy, const Object& winner, const Object& resource) {
  if (policy.is_terminating()) {
    return "it is being deleted";
  }
  if (const auto problems = validate_policy(policy); !problems.empty()) {
    return "it is invalid: " + kubeio::join(problems, "; ");
  }
  if (policy.ns().empty() && !winner.ns().empty()) {
    return "a PropagationPolicy comes before any ClusterPropagationPolicy";
  }
  if (policy.ns() == winner.ns()) {
    const SelectorMatch own = match_of(policy, resource);
    const SelectorMatch other = match_of(winner, resource);
    const auto rank = std::pair(priority_of(policy), own);
    const auto best = std::pair(priority_of(winner), other);
    if (rank.first < best.first) {
      return fmt::format("its priority, {}, is lower", rank.first);
    }
    if (rank < best) {
      return fmt::format("it selects it only {}", selection_text(own));
    }
    if (rank == best && winner.name() < policy.name()) {
      return "it is as good a match, and its name comes later";
    }
  }
  return "it would win now, but the other claimed the object first";
}

std::string why_unselected(const ObjectRef& ref, const Object& resource) {
  if (ref.type == kinds::k_namespace && is_auto_propagated(resource)) {
    return "a Namespace is propagated to every cluster, with or without a policy";
  }
  if (!is_propagated_type(ref.type)) {
    return "objects of this kind are never propagated";
  }
  return is_propagated_namespace(ref.ns) ? "no policy selects it"
                                         : "nothing in its namespace is propagated";
}

}  // namespace

void explain_policies(View& view, const Object& resource_template, Explanation& explanation) {
  const ObjectRef& ref = explanation.ref;
  const bool is_eligible = is_propagated_type(ref.type) && is_propagated_namespace(ref.ns);
  const auto winner = is_eligible ? policy_for(view, resource_template) : Absent();
  if (winner.is_unknown()) {
    explanation.remark = "its policy is unknown";
    explanation.gaps.push_back(winner.unknown().error);
    explanation.gaps.back().object = "policies";
    return;
  }
  if (winner.is_absent()) {
    explanation.remark = why_unselected(ref, resource_template);
    return;
  }
  Objects other_policies =
      list_for_explanation(view, {kinds::k_cluster_policy}, ReadMode::watch_all, explanation);
  if (!ref.ns.empty()) {
    const Objects local =
        list_for_explanation(view, {kinds::k_policy, ref.ns}, ReadMode::watch_all, explanation);
    other_policies.insert(other_policies.begin(), local.begin(), local.end());
  }
  std::erase_if(other_policies, [&](const Object& policy) {
    return policy.uid() == winner->uid() ||
           match_of(policy, resource_template) == SelectorMatch::none;
  });
  const ObjectRef chosen = winner->ref(policy_type(*winner));
  const SelectorMatch match = match_of(*winner, resource_template);
  std::string reason = match == SelectorMatch::none
                           ? "it has claimed the object, although it no longer selects it"
                           : fmt::format("it selects it {}, with priority {}",
                                         selection_text(match), priority_of(*winner));
  reason += other_policies.empty() ? ", and no other policy does" : "";
  if (const auto problems = validate_policy(*winner); !problems.empty()) {
    reason += "; it is invalid, so it has no effect: " + kubeio::join(problems, "; ");
  } else if (claiming_policy(resource_template) != chosen) {
    reason += "; it has not claimed the object yet";
  }
  explanation.policies.push_back({describe(chosen), true, reason});
  for (const Object& policy : other_policies) {
    explanation.policies.push_back({describe(policy.ref(policy_type(policy))), false,
                                    why_it_lost(policy, *winner, resource_template)});
  }
}

}  // namespace core
