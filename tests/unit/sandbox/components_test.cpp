#include "sandbox/components.hpp"

#include <doctest/doctest.h>

#include "kubeio/base/text.hpp"

namespace sandbox {
namespace {

std::string names(const std::vector<Component>& components) {
  std::vector<std::string> words;
  words.reserve(components.size());
  for (const auto& component : components) {
    words.push_back(component.name);
  }
  return kubeio::join(words, " ");
}

TEST_CASE("a name selects a cluster's servers or one process, and their dependencies start too") {
  const SandboxConfig config{.clusters = {{"karmada", 1}, {"member1", 2}},
                             .programs = {{k_scheduler_program, "/kube-scheduler"}}};
  const auto all = components_of(Folder("/sandbox"), config, "/musterctl", {});
  struct Case {
    std::string name, chosen, started;
  };
  for (const auto& [name, chosen, started] : std::vector<Case>{
           {"etcd", "etcd", "etcd"},
           {"core", "core", "etcd karmada-apiserver core"},
           {"member1-kubelet", "member1-kubelet", "etcd member1-apiserver member1-kubelet"},
           {"member1", "member1-apiserver member1-controllers member1-scheduler",
            "etcd member1-apiserver member1-controllers member1-scheduler"},
           {"karmada", "karmada-apiserver karmada-controllers",
            "etcd karmada-apiserver karmada-controllers"},
       }) {
    const auto selected = select_components(all, {name}).value();
    CHECK(names(selected) == chosen);
    CHECK(names(with_dependencies(all, selected)) == started);
  }
  CHECK(names(select_components(all, {}).value()) == names(all));
  CHECK(select_components(all, {"core", "member2"}).error().kind == ErrorKind::usage);
}

}  // namespace
}  // namespace sandbox
