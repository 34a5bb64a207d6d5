#include "core/engine/plan/field_patch.hpp"

#include <utility>

namespace core::steps {
namespace {

Json operation(const char* name, const std::string& path, const Json& value) {
  return {{"op", name}, {"path", path}, {"value", value}};
}

Step json_patch(const Endpoint& endpoint, const ObjectRef& ref, Json patch, std::string reason) {
  return {.endpoint = endpoint,
          .write = {.verb = Verb::patch, .ref = ref, .body = Object(std::move(patch))},
          .reason = std::move(reason)};
}

}  // namespace

Step set_spec_field(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                    const std::string& field, const Json& value, std::string reason) {
  Json patch = Json::array();
  patch.push_back(operation("test", "/metadata/uid", seen.uid()));
  // For the API server, a field that is missing is equal to null.
  patch.push_back(operation("test", "/spec/" + field, at(seen.json(), "spec." + field)));
  patch.push_back(operation("add", "/spec/" + field, value));
  return json_patch(endpoint, seen.ref(type), std::move(patch), std::move(reason));
}

Json spec_and_annotations_patch(const Json& edited) {
  Json patch = Json::array();
  patch.push_back(operation("add", "/spec", at(edited, "spec")));
  patch.push_back(operation("add", "/metadata/annotations", at(edited, "metadata.annotations")));
  return patch;
}

Step set_spec_and_annotations(const Endpoint& endpoint, const ResourceType& type,
                              const Object& seen, const Json& edited, std::string reason) {
  Json patch = Json::array();
  for (const std::string field : {"uid", "generation", "annotations"}) {
    patch.push_back(operation("test", "/metadata/" + field, at(seen.json(), "metadata." + field)));
  }
  const Json edits = spec_and_annotations_patch(edited);
  for (const Json* edit : items_at(edits, "")) {
    patch.push_back(*edit);
  }
  return json_patch(endpoint, seen.ref(type), std::move(patch), std::move(reason));
}

}  // namespace core::steps
