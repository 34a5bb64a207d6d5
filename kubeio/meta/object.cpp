#include "kubeio/meta/object.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace kubeio {
namespace {

std::optional<Time> time_in(const Json& value) {
  return value.is_string() ? parse_time(value.text()) : std::nullopt;
}

Metadata read_metadata(const Json& json) {
  Metadata meta{.ns = json["namespace"].text(),
                .name = json["name"].text(),
                .uid = json["uid"].text(),
                .resource_version = json["resourceVersion"].text(),
                .generation = json["generation"].integer(),
                .created = time_in(json["creationTimestamp"]).value_or(Time()),
                .deleted = time_in(json["deletionTimestamp"]),
                .labels = json["labels"],
                .annotations = json["annotations"],
                .finalizers = texts_at(json, "finalizers")};
  for (const Json* owner : items_at(json, "ownerReferences")) {
    meta.owners.push_back({text_at(*owner, "apiVersion"), text_at(*owner, "kind"),
                           text_at(*owner, "name"), text_at(*owner, "uid")});
  }
  return meta;
}

Json sealed(Json json) {
  json.seal();
  return json;
}

}  // namespace

std::string ResourceType::group() const {
  const auto slash = api_version.find('/');
  return slash == std::string::npos ? std::string() : api_version.substr(0, slash);
}

std::string describe(const ObjectRef& ref) {
  return ref.type.kind + " " + (ref.ns.empty() ? "" : ref.ns + "/") + ref.name;
}

Object::Data::Data(Json body)
    : json(sealed(std::move(body))), meta(read_metadata(at(json, "metadata"))) {}

Object::Object() {
  static const auto k_empty = std::make_shared<const Data>(Json::object());
  m_data = k_empty;
}

Object::Object(Json json) : m_data(std::make_shared<const Data>(std::move(json))) {}

bool Object::has_finalizer(std::string_view finalizer) const {
  // Reads the JSON rather than `meta()`: many objects share the JSON list, so it is usually in the
  // CPU cache.
  const Json& all = json()["metadata"]["finalizers"];
  return all.is_array() && std::any_of(all.begin(), all.end(),
                                       [&](const Json& one) { return one.text() == finalizer; });
}

const std::string& Object::label(std::string_view key) const {
  return meta().labels[key].text();
}

const std::string& Object::annotation(std::string_view key) const {
  return meta().annotations[key].text();
}

std::vector<std::string> Object::managers() const {
  std::vector<std::string> names;
  for (const Json* entry : items_at(json(), "metadata.managedFields")) {
    names.push_back(text_at(*entry, "manager"));
  }
  return names;
}

std::string Object::secret_data(const std::string& key) const {
  return decode_base64(json()["data"][key].text()).value_or("");
}

}  // namespace kubeio
