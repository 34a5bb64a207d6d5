#include "core/engine/plan/steps.hpp"

#include <utility>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace core::steps {
namespace {

Step change(Verb verb, const Endpoint& endpoint, const ResourceType& type, const Object& seen,
            Json body, std::string reason, std::string subresource) {
  body["metadata"]["resourceVersion"] = seen.meta().resource_version;
  return {.endpoint = endpoint,
          .write = {.verb = verb,
                    .ref = seen.ref(type),
                    .subresource = std::move(subresource),
                    .body = Object(std::move(body))},
          .reason = std::move(reason)};
}

Json typed(const ResourceType& type, Json body) {
  body["apiVersion"] = type.api_version;
  body["kind"] = type.kind;
  return body;
}

bool needs_verdict(const Endpoint& endpoint, const ResourceType& type) {
  if (endpoint.cluster == k_control_plane.cluster) {
    return type == kinds::k_work;
  }
  return type == kinds::k_crd ||
         (type.api_version == "v1" && type.kind.starts_with("PersistentVolume"));
}

}  // namespace

Step create(const Endpoint& endpoint, const ResourceType& type, const Json& body,
            std::string reason) {
  const Object object(typed(type, body));
  return {.endpoint = endpoint,
          .write = {.verb = Verb::create, .ref = object.ref(type), .body = object},
          .reason = std::move(reason)};
}

Step update(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
            const Json& body, std::string reason, std::string subresource) {
  return change(Verb::update, endpoint, type, seen, typed(type, body), std::move(reason),
                std::move(subresource));
}

Step patch(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
           const Json& changes, std::string reason, std::string subresource) {
  return change(Verb::patch, endpoint, type, seen, changes, std::move(reason),
                std::move(subresource));
}

Step remove(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
            std::string reason) {
  check_invariant(!needs_verdict(endpoint, type),
                  describe(seen.ref(type)) + " was to be deleted without a verdict");
  return {.endpoint = endpoint,
          .write = {.verb = Verb::remove, .ref = seen.ref(type), .if_uid = seen.uid()},
          .reason = std::move(reason)};
}

Step annotate(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
              const std::string& key, const std::string& value, std::string reason) {
  Json changes;
  changes["metadata"]["annotations"][key] = value;
  return patch(endpoint, type, seen, changes, std::move(reason));
}

Step remove_finalizers(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                       const std::vector<std::string>& finalizers, std::string reason) {
  auto left = seen.meta().finalizers;
  std::erase_if(left,
                [&](const auto& finalizer) { return kubeio::contains(finalizers, finalizer); });
  return patch(endpoint, type, seen, {{"metadata", {{"finalizers", left}}}}, std::move(reason));
}

Step server_dry_run(Step step) {
  check_invariant(step.write.verb != Verb::remove, "a deletion cannot be a server-side dry run");
  step.write.server_dry_run = true;
  return step;
}

Step optional(Step step) {
  step.optional = true;
  return step;
}

}  // namespace core::steps
