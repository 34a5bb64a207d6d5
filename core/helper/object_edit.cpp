#include "core/helper/object_edit.hpp"

#include <utility>

#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

void set_entry(Json& object, const char* map, const std::string& key, const std::string& value) {
  const Json& old = std::as_const(object)["metadata"][map][key];
  if (value.empty() ? old.is_null() : old.text() == value) {
    return;
  }
  Json& metadata = object["metadata"];
  if (!value.empty()) {
    metadata[map].set(key, value);
  } else {
    metadata[map].erase(key);
    if (metadata[map].empty()) {
      metadata.erase(map);
    }
  }
}

/// Computes the JSON merge patch that turns `from` into `to`.
Json difference(const Json& from, const Json& to) {
  Json patch = Json::object();
  for (const auto& [key, old] : from.items()) {
    if (!old.is_null() && !to.contains(key)) {
      patch[key] = nullptr;
    }
  }
  for (const auto& [key, wanted] : to.items()) {
    const Json& old = from[key];
    if (old == wanted) {
      continue;
    }
    if (!old.is_object() || !wanted.is_object()) {
      patch[key] = wanted;
    } else if (Json inner = difference(old, wanted); !inner.empty()) {
      patch[key] = std::move(inner);
    }
  }
  return patch;
}

}  // namespace

void set_field(Json& object, const std::string& key, Json value) {
  const bool is_empty = value.is_null() || value == false || value == 0 ||
                        (value.is_string() && value.text().empty()) ||
                        (value.is_array() && value.empty());
  Json& fields = object_at(object, "");
  if (is_empty) {
    fields.erase(key);
  } else {
    fields.set(key, std::move(value));
  }
}

void set_label(Json& object, const std::string& key, const std::string& value) {
  set_entry(object, "labels", key, value);
}

void set_annotation(Json& object, const std::string& key, const std::string& value) {
  set_entry(object, "annotations", key, value);
}

void set_finalizer(Json& object, const std::string& finalizer, bool present) {
  auto finalizers = kubeio::texts_at(object, "metadata.finalizers");
  if (kubeio::contains(finalizers, finalizer) == present) {
    return;
  }
  if (present) {
    finalizers.push_back(finalizer);
  } else {
    std::erase(finalizers, finalizer);
  }
  object["metadata"]["finalizers"] = finalizers;
}

Json targets_json(const std::vector<TargetCluster>& targets) {
  Json list = Json::array();
  for (const TargetCluster& target : targets) {
    list.push_back({{"name", target.name}});
    set_field(list.back(), "replicas", target.replicas);
  }
  return list;
}

Json annotation_json(const Object& object, const std::string& key) {
  const std::string& text = object.annotation(key);
  if (text.empty()) {
    return Json::object();
  }
  const auto json = kubeio::parse_json(text);
  return json && json->is_object() ? *json : Json::object();
}

void set_annotation_json(Json& object, const std::string& key, const Json& value) {
  set_annotation(object, key, value.empty() ? "" : kubeio::to_text(value));
}

Plan patch_if_changed(const ResourceType& type, const Object& seen, const Json& edited,
                      std::string reason, std::string subresource) {
  const Json patch = seen.json() == edited ? Json() : difference(seen.json(), edited);
  if (patch.empty()) {
    return {};
  }
  return Plan::of(
      steps::patch(k_control_plane, type, seen, patch, std::move(reason), std::move(subresource)));
}

Plan patch_if_changed(const Binding& seen, const Json& edited, std::string reason,
                      std::string subresource) {
  return patch_if_changed(seen.type(), seen.object, edited, std::move(reason),
                          std::move(subresource));
}

Plan update_status_if_changed(const ResourceType& type, const Object& seen, Json status,
                              std::string reason) {
  if (is_same_but_for_nulls(status, at(seen.json(), "status"))) {
    return {};
  }
  Json body = seen.json();
  body["status"] = std::move(status);
  return Plan::of(steps::update(k_control_plane, type, seen, body, std::move(reason), "status"));
}

Step binding_event(View& view, const Binding& binding, const Event& event) {
  return event_step(binding.type(), binding.object, event, view.now());
}

Step update_work_finalizer(const Object& work, const char* finalizer, bool present,
                           std::string reason) {
  Json body = work.json();
  set_finalizer(body, finalizer, present);
  return steps::update(k_control_plane, kinds::k_work, work, body, std::move(reason));
}

}  // namespace core
