#include "sandbox/host.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include <netinet/in.h>
#include <sys/socket.h>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/os/posix.hpp"
#include "kubeio/pki/pki.hpp"
#include "sandbox/folder.hpp"

namespace sandbox {
namespace {

std::vector<std::string> program_folders(const StringMap& environment) {
  std::vector<std::string> folders;
  for (const char* name : {"KUBEBUILDER_ASSETS", "PATH"}) {
    for (const auto& folder : kubeio::split(kubeio::variable(environment, name), ':')) {
      if (std::array<char, PATH_MAX> path{}; realpath(folder.c_str(), path.data()) != nullptr) {
        folders.emplace_back(path.data());
      }
    }
  }
  return folders;
}

}  // namespace

Result<StringMap> find_programs(const StringMap& known, const StringMap& environment) {
  auto folders = program_folders(environment);
  if (const auto server = known.find("kube-apiserver"); server != known.end()) {
    // Format 1 saved no path for kube-scheduler, which is usually installed beside kube-apiserver.
    std::error_code ignored;
    folders.push_back(std::filesystem::path(server->second).parent_path());
    folders.push_back(std::filesystem::weakly_canonical(server->second, ignored).parent_path());
  }
  const bool ran_without_scheduler = !known.empty() && !known.contains(k_scheduler_program);
  StringMap found;
  std::vector<std::string> missing;
  for (const std::string name :
       {"etcd", "kube-apiserver", "kube-controller-manager", k_scheduler_program}) {
    std::vector<std::string> paths;
    if (known.contains(name)) {
      paths.push_back(known.at(name));
    }
    for (const auto& folder : folders) {
      paths.push_back(std::filesystem::path(folder) / name);
    }
    if (const auto path = std::find_if(paths.begin(), paths.end(), kubeio::is_program);
        path != paths.end()) {
      found[name] = *path;
    } else if (name != k_scheduler_program || !ran_without_scheduler) {
      missing.emplace_back(name);
    }
  }
  if (!missing.empty()) {
    return fail(
        {.cause = "cannot find " + kubeio::join(missing, ", ") + " in KUBEBUILDER_ASSETS or PATH",
         .next = "run `./dev build` in musterctl's source folder and then the export command that "
                 "it prints, or install conda-forge's kubernetes-server and etcd"});
  }
  return found;
}

bool is_port_free(int port) {
  const kubeio::Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // The servers set SO_REUSEADDR too, so a connection in TIME_WAIT does not block the port.
  const int reuse = 1;
  setsockopt(probe.fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return bind(probe.fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Result<std::vector<int>> pick_ports(std::size_t count) {
  constexpr std::size_t k_first = 12000;
  constexpr std::size_t k_span = 18000;
  // A random first port makes it unlikely to pick the ports of another sandbox that is starting at
  // the same time, or is stopped.
  const std::size_t start = std::hash<std::string>()(kubeio::random_uuid()) % k_span;
  std::vector<int> ports;
  for (std::size_t tried = 0; tried < k_span && ports.size() < count; ++tried) {
    if (const auto port = static_cast<int>(k_first + (start + tried) % k_span);
        is_port_free(port)) {
      ports.push_back(port);
    }
  }
  if (ports.size() < count) {
    return fail({.cause = "cannot find free ports on 127.0.0.1",
                 .next = "check that the loopback interface is up"});
  }
  return ports;
}

}  // namespace sandbox
