#include "core/operations/upgrade/record.hpp"

#include "core/helper/object_edit.hpp"
#include "core/operations/upgrade/find_agent.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// An image that an interrupted run has set counts as verified if the agent works this much later.
constexpr Duration k_proven_in_service = 1h;

std::optional<UpgradeRecord> stored_upgrade_record(const Object& cluster) {
  const Json json = annotation_json(cluster, k_upgrade_annotation);
  const UpgradeRecord record{text_at(json, "previous"), kubeio::texts_at(json, "tried"),
                             kubeio::parse_time(text_at(json, "started")).value_or(Time())};
  return record.previous.empty() || record.tried.empty() ? std::nullopt : std::optional(record);
}

}  // namespace

bool UpgradeRecord::has_tried(const std::string& image) const {
  return kubeio::contains(tried, image);
}

std::optional<UpgradeRecord> read_upgrade_record(const Object& cluster, const Agent& agent) {
  const auto record = stored_upgrade_record(cluster);
  const std::string current = agent_image(agent);
  return record && (current == record->previous || record->has_tried(current)) ? record
                                                                               : std::nullopt;
}

UpgradeRecord next_upgrade_record(const Cluster& cluster, const Agent& agent,
                                  const std::string& image, Time now) {
  const std::string current = agent_image(agent);
  auto record = read_upgrade_record(cluster.object, agent);
  const bool is_proven = record && current != image && cluster.is_ready() &&
                         is_rollout_complete(agent) && now > record->started + k_proven_in_service;
  if (!record || is_proven) {
    return {current, {image}, now};
  }
  if (record->tried.back() != image) {
    std::erase(record->tried, image);
    record->tried.push_back(image);
    record->started = now;
  }
  return *record;
}

Plan store_upgrade_record(const Object& cluster, const UpgradeRecord& record) {
  Json json = cluster.json();
  set_annotation_json(json, k_upgrade_annotation,
                      {{"previous", record.previous},
                       {"tried", record.tried},
                       {"started", kubeio::format_time(record.started)}});
  return patch_if_changed(kinds::k_cluster, cluster, json,
                          "records the image to roll back to, " + record.previous);
}

Plan remove_upgrade_record(View& view, const std::string& cluster, const std::string& image) {
  const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", cluster}, ReadMode::watch);
  if (!seen.is_present()) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  if (const auto record = stored_upgrade_record(*seen); record && record->tried.back() != image) {
    return {};
  }
  Json json = seen->json();
  set_annotation(json, k_upgrade_annotation, "");
  return patch_if_changed(kinds::k_cluster, *seen, json,
                          "the image to roll back to is no longer needed");
}

}  // namespace core
