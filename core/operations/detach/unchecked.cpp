#include "core/operations/detach/unchecked.hpp"

#include <algorithm>

#include "core/helper/member_object.hpp"
#include "core/removal/contents.hpp"

namespace core {

void find_leftovers(View& view, Plan& plan, Departure& departure) {
  const auto is_held = [](const Work& work) { return work.object.has_finalizer(k_hold_finalizer); };
  const bool has_begun = !departure.cluster || departure.cluster->object.is_terminating() ||
                         std::any_of(departure.works.begin(), departure.works.end(), is_held);
  if (!departure.reach || !has_begun) {
    return;
  }
  const Search search =
      search_by_label(view, *departure.reach,
                      unchecked_label(departure.name) + "=" + departure.attachment.control_plane);
  for (const Item& item : search.found) {
    // Skip objects that only inherited the label from their owner or Service, and objects that a
    // Work manages again.
    const Object& object = item.object;
    if (!object.is_terminating() && object.label(k_managed_label).empty() &&
        object.meta().owners.empty() && item.type.kind != "Endpoints") {
      departure.leftovers.push_back(object);
    }
  }
  if (search.gap && search.gap->pending) {
    plan.await(*search.gap);
  } else if (search.gap) {
    departure.leftovers_gap = search.gap->error.cause;
  }
}

Plan delete_leftovers(View& view, const Departure& departure) {
  Plan plan;
  for (const auto& [name, judged] : departure.judged) {
    if (!judged.is_leftover || !judged.verdict.allows()) {
      continue;
    }
    const Object& seen = judged.copies.front();
    const auto found = find_in_any_version(view, *departure.reach, seen, Keep::once);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (found.is_present() && found->live && found->live->uid() == seen.uid() &&
               !found->live->is_terminating()) {
      plan.steps.push_back(
          removal::delete_copy(judged.verdict, *departure.reach, found->ref.type, *found->live));
    }
  }
  return plan;
}

bool stays_on_record(const Departure& departure, const removal::JudgedWork& judged) {
  const removal::Reason root = judged.verdict.root();
  return !is_impersonators(judged.work) &&
         (root == removal::Reason::unchecked || root == removal::Reason::volumes ||
          (departure.is_lost && judged.verdict.allows()));
}

std::vector<Error> unfinished_checks(View& view, const Departure& departure) {
  if (!departure.reach) {
    return {};
  }
  std::vector<Error> errors = unchecked_namespaces(view, departure.on_member);
  const auto add = [&](std::string object, std::string cause) {
    errors.push_back({.kind = ErrorKind::unfinished,
                      .cluster = departure.name,
                      .object = std::move(object),
                      .cause = std::move(cause),
                      .next = "fix the cause, then run the same command again"});
  };
  for (const auto& [name, judged] : departure.judged) {
    if (judged.verdict.reason() == removal::Reason::unchecked && !judged.copies.empty()) {
      add(describe_manifest(judged.copies.front()), judged.verdict.why());
    }
  }
  if (!departure.leftovers_gap.empty() && errors.empty()) {
    add("", "the objects that an earlier run left unchecked cannot be listed: " +
                departure.leftovers_gap);
  }
  return errors;
}

}  // namespace core
