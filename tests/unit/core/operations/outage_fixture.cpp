#include "tests/unit/core/operations/outage_fixture.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/binding/binding_controller.hpp"
#include "kubeio/base/text.hpp"

namespace testing {

using namespace core;

OutageWorld::OutageWorld(const Settings& settings) : SchedulingWorld({"a", "b", "c"}, settings) {
  for (const char* name : {"a", "b", "c"}) {
    control_plane().put(kinds::k_namespace,
                        object("metadata: {name: " + execution_namespace(name) + "}"));
  }
  driver.start(
      {"works", k_control_plane, {kinds::k_binding}, [settings](View& view, const ObjectRef& ref) {
         return reconcile_binding_works(view, ref, settings.guards);
       }});
}

void OutageWorld::deploy(const std::string& fields, int replicas, const std::string& pod_spec) {
  add_policy(kinds::k_deployment, "{" + fields + "}");
  add_deployment(replicas, pod_spec);
  for (const char* name : {"a", "b", "c"}) {
    set_health(name, "Healthy");
  }
}

void OutageWorld::set_health(const std::string& cluster, const std::string& health) {
  for (const Object& work : control_plane().list({kinds::k_work, execution_namespace(cluster)})) {
    static_cast<void>(control_plane().write(
        {.verb = Verb::patch,
         .ref = work.ref(kinds::k_work),
         .subresource = "status",
         .body = object(fmt::format("status: {{manifestStatuses: [{{health: {}}}], conditions: "
                                    "[{{type: Applied, status: 'True', observedGeneration: {}}}]}}",
                                    health, work.meta().generation))}));
  }
  loop.run_for(5s);
}

void OutageWorld::set_taints(const std::string& cluster, const std::string& yaml) {
  patch({kinds::k_cluster, "", cluster}, "spec: {taints: " + yaml + "}");
}

std::string OutageWorld::works(const std::string& cluster) {
  std::vector<std::string> words;
  for (const Object& work : control_plane().list({kinds::k_work, execution_namespace(cluster)})) {
    words.push_back(read_work(work).manifests.at(0).text("kind") +
                    (work.is_terminating() ? "!" : ""));
  }
  std::sort(words.begin(), words.end());
  return kubeio::join(words, " ");
}

}  // namespace testing
