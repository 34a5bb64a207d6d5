#include "core/api/condition.hpp"

#include <algorithm>

namespace core {

const Json& condition_in(const Json& status, std::string_view type) {
  static const Json k_none;
  for (const Json& entry : status["conditions"].is_array() ? status["conditions"] : k_none) {
    if (entry["type"].text() == type) {
      return entry;
    }
  }
  return k_none;
}

std::optional<Condition> find_condition(const Object& object, std::string_view type) {
  const Json& entry = condition_in(object.json()["status"], type);
  if (entry.is_null()) {
    return std::nullopt;
  }
  return Condition{
      .type = std::string(type),
      .status = text_at(entry, "status"),
      .reason = text_at(entry, "reason"),
      .message = text_at(entry, "message"),
      .since = kubeio::parse_time(text_at(entry, "lastTransitionTime")).value_or(Time())};
}

bool is_condition_true(const Object& object, std::string_view type) {
  return text_at(condition_in(object.json()["status"], type), "status") == "True";
}

void set_condition(Json& status, const Condition& condition) {
  const Json old = condition_in(status, condition.type);
  const bool has_same_status = text_at(old, "status") == condition.status;
  const Json generation = condition.generation ? Json(*condition.generation) : Json();
  if (has_same_status && text_at(old, "reason") == condition.reason &&
      text_at(old, "message") == condition.message && old["observedGeneration"] == generation) {
    return;
  }
  Json wanted = {{"type", condition.type},
                 {"status", condition.status},
                 {"reason", condition.reason},
                 {"message", condition.message},
                 {"lastTransitionTime", has_same_status ? text_at(old, "lastTransitionTime")
                                                        : kubeio::format_time(condition.since)}};
  if (condition.generation) {
    wanted["observedGeneration"] = generation;
  }
  if (!status.is_object()) {
    status = Json::object();
  }
  Json& conditions = status["conditions"];
  if (!conditions.is_array()) {
    conditions = Json::array();
  }
  const auto position = std::find(conditions.begin(), conditions.end(), old);
  if (old.is_null() || position == conditions.end()) {
    conditions.push_back(std::move(wanted));
  } else {
    *position = std::move(wanted);
  }
}

void remove_condition(Json& status, std::string_view type) {
  if (!condition_in(status, type).is_null()) {
    status["conditions"].erase_if([&](const Json& one) { return text_at(one, "type") == type; });
  }
}

}  // namespace core
