#include "core/operations/detach/unchecked.hpp"

#include <algorithm>

#include "core/helper/member_object.hpp"
#include "core/removal/contents.hpp"

namespace core {

void find_leftovers(View& view, Plan& plan, DetachState& state) {
  const auto is_held = [](const Work& work) {
    return work.object.has_finalizer(k_detach_finalizer);
  };
  const bool has_begun = !state.cluster || state.is_cluster_terminating() ||
                         std::any_of(state.works.begin(), state.works.end(), is_held);
  if (!state.reachable_member || !has_begun) {
    return;
  }
  const SearchResult search =
      search_by_label(view, *state.reachable_member,
                      unchecked_label(state.name) + "=" + state.attachment.control_plane);
  for (const TypedObject& item : search.found) {
    // Skip objects that only inherited the label from their owner or Service, and objects that a
    // Work manages again.
    const Object& object = item.object;
    if (!object.is_terminating() && object.label(k_managed_label).empty() &&
        object.meta().owners.empty() && item.type.kind != "Endpoints") {
      state.leftovers.push_back(object);
    }
  }
  if (search.incomplete && search.incomplete->pending) {
    plan.await(*search.incomplete);
  } else if (search.incomplete) {
    state.leftovers_error = search.incomplete->error.cause;
  }
}

Plan delete_leftovers(View& view, const DetachState& state) {
  Plan plan;
  for (const auto& [name, judged] : state.judged) {
    if (!judged.is_leftover || !judged.verdict.allows()) {
      continue;
    }
    const Object& seen = judged.copies.front();
    const auto found = find_in_any_version(view, *state.reachable_member, seen, ReadMode::once);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (is_active(found) && found->live->uid() == seen.uid()) {
      plan.steps.push_back(removal::delete_copy(judged.verdict, *state.reachable_member,
                                                found->ref.type, *found->live));
    }
  }
  return plan;
}

bool needs_unchecked_label(const DetachState& state, const removal::JudgedWork& judged) {
  const removal::Reason root = judged.verdict.root();
  return !is_impersonator_work(judged.work) &&
         (root == removal::Reason::unchecked || root == removal::Reason::volumes ||
          (state.is_lost && judged.verdict.allows()));
}

std::vector<Error> unfinished_checks(View& view, const DetachState& state) {
  if (!state.reachable_member) {
    return {};
  }
  std::vector<Error> errors = unchecked_namespaces(view, state.on_member);
  const auto add = [&](std::string object, std::string cause) {
    errors.push_back({.kind = ErrorKind::unfinished,
                      .cluster = state.name,
                      .object = std::move(object),
                      .cause = std::move(cause),
                      .next = "fix the cause, then run the same command again"});
  };
  for (const auto& [name, judged] : state.judged) {
    if (judged.verdict.reason() == removal::Reason::unchecked && !judged.copies.empty()) {
      add(describe_manifest(judged.copies.front()), judged.verdict.why());
    }
  }
  if (!state.leftovers_error.empty() && errors.empty()) {
    add("", "the objects that an earlier run left unchecked cannot be listed: " +
                state.leftovers_error);
  }
  return errors;
}

}  // namespace core
