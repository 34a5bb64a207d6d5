#include "tests/unit/core/world.hpp"

#include <stdexcept>

#include "core/api/kinds.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace testing {

using namespace core;

World::World() : driver(loop, connector(), *this) {
  driver.connect(k_control_plane, {.server = "https://hub"});
}

MemoryServer& World::server(const std::string& name) {
  auto& server = servers[name];
  if (!server) {
    server = std::make_unique<MemoryServer>(loop);
    server->put(kinds::k_namespace, object("metadata: {name: kube-system, uid: " + name + "-id}"));
    server->put(kinds::k_namespace, object("metadata: {name: default}"));
    server->paths = {{"/readyz", "ok"}, {"/version", R"({"gitVersion": "v1.34.0"})"}};
    const ResourceType service{"v1", "Service", "services", true};
    for (const auto& type : {kinds::k_namespace, kinds::k_config_map, kinds::k_secret, service,
                             kinds::k_service_account, kinds::k_deployment, kinds::k_cluster_role,
                             kinds::k_cluster_role_binding}) {
      server->discovery.resources.push_back(
          {type, {"create", "delete", "get", "list", "patch", "update", "watch"}, true});
      if (type == kinds::k_config_map) {
        server->discovery.resources.back().short_names = {"cm"};
      }
    }
  }
  return *server;
}

kubeio::Connector World::connector() {
  return [this](const Connection& connection) {
    return server(connection.server.substr(std::string("https://").size())).connect();
  };
}

void World::step_done(const std::string& /*task*/, const Step& step) {
  steps.push_back(step);
}

Object object(const std::string& yaml) {
  auto json = kubeio::parse_yaml(yaml);
  if (!json) {
    throw std::invalid_argument(json.error().cause);
  }
  return Object(std::move(*json));
}

}  // namespace testing
