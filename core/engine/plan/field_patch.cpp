#include "core/engine/plan/field_patch.hpp"

#include <utility>

namespace core::steps {

Step set_spec_field(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                    const std::string& field, const Json& value, std::string reason) {
  const std::string path = "/spec/" + field;
  Json patch = Json::array();
  patch.push_back({{"op", "test"}, {"path", "/metadata/uid"}, {"value", seen.uid()}});
  // For the API server, a field that is missing is equal to null.
  patch.push_back({{"op", "test"}, {"path", path}, {"value", at(seen.json(), "spec." + field)}});
  patch.push_back({{"op", "add"}, {"path", path}, {"value", value}});
  return {.endpoint = endpoint,
          .write = {.verb = Verb::patch, .ref = seen.ref(type), .body = Object(std::move(patch))},
          .reason = std::move(reason)};
}

}  // namespace core::steps
