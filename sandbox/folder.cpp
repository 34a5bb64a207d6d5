#include "sandbox/folder.hpp"

#include <array>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/os/posix.hpp"

namespace sandbox {
namespace {

namespace fs = std::filesystem;

constexpr const char* k_kind = "MusterctlSandbox";
constexpr std::array k_subfolders = {"etcd", "logs", "pki", "pods", "run"};

Error not_a_sandbox(const std::string& path) {
  return {.kind = ErrorKind::refused,
          .object = path,
          .cause = "it is neither an empty folder nor a sandbox",
          .next = "give --dir another folder"};
}

int port_at(const Json& json, std::string_view path) {
  return static_cast<int>(kubeio::integer_at(json, path));
}

SandboxConfig to_config(const Json& json) {
  SandboxConfig config{.format = static_cast<int>(kubeio::integer_at(json, "format")),
                       .made_folder = kubeio::flag_at(json, "madeFolder"),
                       .etcd_port = port_at(json, "etcdPort"),
                       .etcd_peer_port = port_at(json, "etcdPeerPort"),
                       .programs = kubeio::map_at(json, "programs"),
                       .reconcile_args = kubeio::texts_at(json, "reconcileArgs"),
                       .agent_args = kubeio::texts_at(json, "agentArgs")};
  // Cluster names are computed and not read from the file, because they become paths that `down`
  // removes.
  for (const Json* port : kubeio::items_at(json, "clusterPorts")) {
    config.clusters.push_back({cluster_name(config.clusters.size()), port_at(*port, "")});
  }
  return config;
}

}  // namespace

bool has_scheduler(const SandboxConfig& config) {
  return config.programs.contains(k_scheduler_program);
}

std::string cluster_name(std::size_t index) {
  return index == 0 ? k_control_plane : "member" + std::to_string(index);
}

std::string loopback_url(int port) {
  return "https://127.0.0.1:" + std::to_string(port);
}

Result<> make_folder(const std::string& path) {
  std::error_code code;
  if (fs::create_directories(path, code)) {
    fs::permissions(path, fs::perms::owner_all, code);
  }
  return code ? fail(system_error(path, "make the folder", code.value())) : Result<>();
}

Result<> remove_folder(const std::string& path) {
  std::error_code code;
  fs::remove_all(path, code);
  return code ? fail(system_error(path, "remove it", code.value())) : Result<>();
}

Folder::Folder(const std::string& path) {
  std::error_code ignored;
  const fs::path absolute = fs::absolute(path, ignored).lexically_normal();
  m_path = absolute.has_filename() ? absolute : absolute.parent_path();
}

std::string Folder::kubeconfig(const std::string& cluster) const {
  return m_path + "/" + cluster + ".kubeconfig";
}

std::string Folder::log(const std::string& process) const {
  return m_path + "/logs/" + process + ".log";
}

std::string Folder::pid_file(const std::string& name) const {
  return m_path + "/run/" + name + ".pid";
}

kubeio::Hint Folder::command(const std::string& verb) const {
  return kubeio::PrintedCommand::local({"sandbox", verb, "--dir", m_path});
}

bool Folder::exists() const {
  return access(m_path.c_str(), F_OK) == 0 || errno != ENOENT;
}

Result<std::shared_ptr<void>> Folder::lock(kubeio::Loop& loop) const {
  const int fd = open(m_path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) {
    return fail(errno == ENOTDIR ? not_a_sandbox(m_path) : system_error(m_path, "open it", errno));
  }
  const auto held = std::make_shared<kubeio::Descriptor>(fd);
  const Time deadline = loop.now() + 5min;
  while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (loop.now() > deadline) {
      return fail({.kind = ErrorKind::unfinished,
                   .object = m_path,
                   .cause = "another sandbox command is still running in this folder",
                   .next = "wait for that command to finish, then run this command again"});
    }
    if (!loop.sleep(50ms)) {
      return fail(kubeio::interrupted_error());
    }
  }
  return held;
}

Result<std::optional<SandboxConfig>> Folder::read() const {
  std::error_code code;
  if (!exists() || (fs::is_directory(m_path, code) && fs::is_empty(m_path, code))) {
    return std::nullopt;
  }
  if (code) {
    return fail(system_error(m_path, "read it", code.value()));
  }
  const auto json = kubeio::read_file(config_file()).and_then([](const std::string& text) {
    return kubeio::parse_json(text);
  });
  if (!json || kubeio::text_at(*json, "kind") != k_kind) {
    return fail(not_a_sandbox(m_path));
  }
  SandboxConfig config = to_config(*json);
  if (config.format < 1 || config.format > k_format || config.clusters.empty()) {
    return fail({.kind = ErrorKind::refused,
                 .object = config_file(),
                 .cause = "it is not in format 1 to " + std::to_string(k_format) +
                          ", which are the formats that this musterctl can read",
                 .next = "remove the sandbox with the version of musterctl that made it"});
  }
  return config;
}

Result<> Folder::write(const SandboxConfig& config) const {
  Json json = {{"kind", k_kind},
               {"format", config.format},
               {"madeFolder", config.made_folder},
               {"etcdPort", config.etcd_port},
               {"etcdPeerPort", config.etcd_peer_port},
               {"programs", config.programs},
               {"reconcileArgs", config.reconcile_args},
               {"agentArgs", config.agent_args}};
  for (const auto& cluster : config.clusters) {
    json["clusterPorts"].push_back(cluster.port);
  }
  // sandbox.json marks the folder as a sandbox, so it is written first and removed last.
  Result<> done = kubeio::write_private_file(config_file(), kubeio::to_text(json, 2) + "\n");
  for (const char* name : k_subfolders) {
    done = done ? make_folder(m_path + "/" + name) : done;
  }
  return done;
}

Result<> Folder::remove(const SandboxConfig& config) const {
  for (const char* name : k_subfolders) {
    if (auto removed = remove_folder(m_path + "/" + name); !removed) {
      return removed;
    }
  }
  for (const auto& cluster : config.clusters) {
    unlink(kubeconfig(cluster.name).c_str());
  }
  if (unlink(config_file().c_str()) != 0) {
    return fail(system_error(config_file(), "remove it", errno));
  }
  if (config.made_folder) {
    rmdir(m_path.c_str());  // Fails on purpose if the user has put other files there.
  }
  return {};
}

std::optional<Process> Folder::running(const std::string& name) const {
  const std::string text = kubeio::read_file(pid_file(name)).value_or("");
  const auto words = kubeio::split(kubeio::trim(text), ' ');
  if (words.size() != 2) {
    return std::nullopt;
  }
  const Process process{kubeio::parse_number<int>(words[0]).value_or(0), words[1]};
  return process.is_running() ? std::optional(process) : std::nullopt;
}

Result<> Folder::save_pid(const std::string& name, const Process& process) const {
  return kubeio::write_private_file(pid_file(name),
                                    std::to_string(process.pid) + " " + process.start_id + "\n");
}

}  // namespace sandbox
