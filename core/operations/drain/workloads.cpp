#include "core/operations/drain/workloads.hpp"

#include <algorithm>
#include <utility>

#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/hints.hpp"
#include "core/removal/manifest_references.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

const Settings k_drain_settings;
constexpr const char* k_unready_hint =
    "run the drain again when the member is Ready, or detach the member with --force";

std::optional<DrainMove> find_obstacle(const DrainRequest& request, const DrainItem& item,
                                       const Result<DrainDestination>& destination) {
  const BindingState& state = item.state;
  if (state.job.is_finished || kubeio::contains(state.job.finished_on, request.name)) {
    return DrainMove{.state = DrainMove::State::finished,
                     .reason = "the Job has finished, and is not started again elsewhere"};
  }
  if (item.binding().is_dispatch_suspended(request.name)) {
    return staying_while_suspended(request.name);
  }
  if (item.is_purged_directly() && !request.allows_downtime) {
    return staying(
        "its policy has purgeMode Directly, so the old copy must be deleted before the new one "
        "starts",
        "to stop it here and then start it elsewhere, run again with --allow-downtime");
  }
  if (item.is_purged_directly() && !are_ready(state.fleet, {request.name})) {
    return staying("its old copy must be deleted first, which is not possible while " +
                       request.name + " is not Ready",
                   k_unready_hint);
  }
  if (!destination) {
    const Error& error = destination.error();
    return staying(error.cause,
                   error.next.empty() ? hints::why(item.binding().resource) : error.next);
  }
  ScheduleRequest schedule_request = state.schedule_request;
  schedule_request.evicting = true;
  if (const auto why = why_job_cannot_move(state.job, schedule_request, destination->targets)) {
    return DrainMove{.reason = "it is left to finish, since " + *why};
  }
  return std::nullopt;
}

Required<DrainItem> read_item(View& view, const DrainRequest& request, const Fleet& fleet,
                              const Binding& binding) {
  const auto state = read_binding_state(view, binding, fleet, k_drain_settings);
  const auto resource = template_of(view, binding);
  if (const Unknown* unknown = first_unknown(state, resource)) {
    return *unknown;
  }
  DrainItem item{*state, stored_intent(binding, request.name)};
  if (resource.is_present()) {
    const auto references = removal::read_manifest_references(view, *resource);
    if (references.is_unknown()) {
      return references.unknown();
    }
    item.is_workload = removal::is_workload(references->tier);
  }
  if (!binding.object.is_terminating() && binding.is_target(request.name)) {
    plan_drain_move(request, item);
  }
  return item;
}

}  // namespace

void plan_drain_move(const DrainRequest& request, DrainItem& item) {
  const auto destination = find_drain_destination(item.state, request, item.kept);
  item.obstacle = find_obstacle(request, item, destination);
  if (item.obstacle) {
    item.destination.reset();
    item.intent = stored_intent(item.binding(), request.name);
    return;
  }
  item.destination = *destination;
  const PurgeMode mode = item.is_purged_directly() ? PurgeMode::directly : PurgeMode::gracefully;
  item.intent = stored_intent(
      read_binding(Object(start_drain_eviction(item.state, request, *destination, mode))),
      request.name);
}

DrainMove staying(std::string reason, Hint next) {
  return {.state = DrainMove::State::stays, .reason = std::move(reason), .next = std::move(next)};
}

DrainMove staying_while_suspended(const std::string& member) {
  return staying("dispatching to " + member + " is suspended",
                 "resume dispatching in its policy, and run the drain again");
}

DrainMove staying_while_unready(const std::string& member) {
  return staying("its old copy cannot be removed while " + member + " is not Ready",
                 k_unready_hint);
}

Required<DrainItems> read_drain_items(View& view, const DrainRequest& request, const Fleet& fleet,
                                      const Objects& bindings) {
  DrainItems items;
  std::optional<Unknown> gap;
  for (const Object& object : bindings) {
    const Binding binding = read_binding(object);
    const auto concerns = [&](const EvictionTask& task) { return concerns_drain(task, request); };
    if (binding.destination(request.name) == nullptr &&
        std::none_of(binding.evictions.begin(), binding.evictions.end(), concerns)) {
      continue;
    }
    // The loop continues after a pending or forbidden read, so that all requests are sent at once.
    const auto item = read_item(view, request, fleet, binding);
    if (item.is_present()) {
      items.emplace(object.uid(), *item);
    } else if (item.is_pending() || kubeio::is_denied(item.unknown().error)) {
      gap = item.unknown();
    } else {
      items.emplace(object.uid(),
                    DrainItem{.state = {k_drain_settings, fleet, binding},
                              .intent = {removal::Intent::Kind::stays, binding},
                              .obstacle = DrainMove{.reason = item.unknown().error.cause,
                                                    .next = item.unknown().error.next}});
    }
  }
  return gap ? Required<DrainItems>(*gap) : items;
}

}  // namespace core
