#include "sandbox/sandbox.hpp"

#include "kubeio/base/text.hpp"
#include "sandbox/credentials.hpp"
#include "sandbox/host.hpp"

namespace sandbox {
namespace {

using Tier = Component::Tier;

/// Returns the components without musterctl's path and environment. That is enough to list and stop
/// them, but not to start them.
std::vector<Component> listed_components(const Folder& folder, const SandboxConfig& config) {
  return components_of(folder, config, "", {});
}

Status status_of(const Folder& folder, const SandboxConfig& config) {
  Status status;
  for (const auto& cluster : config.clusters) {
    status.clusters.push_back(
        {cluster.name, loopback_url(cluster.port), folder.kubeconfig(cluster.name)});
  }
  for (const auto& component : listed_components(folder, config)) {
    const auto process = folder.running(component.name);
    status.processes.push_back({component.name,
                                process ? std::optional(process->pid) : std::nullopt,
                                component.launch.log});
  }
  return status;
}

/// A folder's lock, and the configuration that was read under that lock.
struct Locked {
  std::shared_ptr<void> lock;
  std::optional<SandboxConfig> config;
};

Result<Locked> lock_and_read(const Runtime& runtime, const Folder& folder) {
  if (!folder.exists()) {
    return Locked{};
  }
  return folder.lock(runtime.loop).and_then([&](const std::shared_ptr<void>& lock) {
    return folder.read().map([&](const std::optional<SandboxConfig>& config) {
      return Locked{lock, config};
    });
  });
}

Error no_sandbox(const Folder& folder) {
  return {
      .object = folder.path(), .cause = "there is no sandbox here", .next = folder.command("up")};
}

Result<SandboxConfig> new_config(int members, bool made_folder) {
  auto ports = pick_ports(static_cast<std::size_t>(members) + 3);
  if (!ports) {
    return fail(ports.error());
  }
  SandboxConfig config{
      .made_folder = made_folder, .etcd_port = ports->at(0), .etcd_peer_port = ports->at(1)};
  for (std::size_t index = 2; index < ports->size(); ++index) {
    config.clusters.push_back({cluster_name(index - 2), ports->at(index)});
  }
  return config;
}

/// Stores the extra flags in `config`, and returns the running processes that must restart for
/// them.
std::vector<std::string> update_extra_args(const Folder& folder, SandboxConfig& config,
                                           const ExtraArgs& extra_args) {
  std::vector<std::string> affected;
  if (extra_args.reconcile_args && *extra_args.reconcile_args != config.reconcile_args) {
    config.reconcile_args = *extra_args.reconcile_args;
    affected.emplace_back(k_core);
  }
  if (extra_args.agent_args && *extra_args.agent_args != config.agent_args) {
    config.agent_args = *extra_args.agent_args;
    for (std::size_t index = 1; index < config.clusters.size(); ++index) {
      affected.push_back(kubelet_name(cluster_name(index)));
    }
  }
  std::erase_if(affected, [&](const std::string& name) { return !folder.running(name); });
  return affected;
}

/// Sets `config` to the current format. Returns the running clusters and fake kubelets that must
/// restart, because they were started for an older format, or before kube-scheduler was found.
std::vector<std::string> upgrade(const Folder& folder, const SandboxConfig& before,
                                 SandboxConfig& config) {
  config.format = k_format;
  std::vector<std::string> outdated;
  for (std::size_t index = 1; index < config.clusters.size(); ++index) {
    const std::string member = cluster_name(index);
    if (before.format != k_format && folder.running(member + "-apiserver")) {
      outdated.push_back(member);
    }
    if ((before.format != k_format || has_scheduler(before) != has_scheduler(config)) &&
        folder.running(kubelet_name(member))) {
      outdated.push_back(kubelet_name(member));
    }
  }
  return outdated;
}

/// Implements both `up` and `start`. The caller holds the folder's lock.
Result<Status> bring_up(const Runtime& runtime, const Folder& folder, const SandboxConfig& before,
                        std::vector<std::string> names, const UpOptions& options) {
  const auto programs = find_programs(before.programs, runtime.environment);
  const auto musterctl = own_program();
  if (!programs || !musterctl) {
    return fail(programs ? musterctl.error() : programs.error());
  }
  SandboxConfig config = before;
  config.programs = *programs;
  auto restarting = update_extra_args(folder, config, options.extra_args);
  const auto outdated = upgrade(folder, before, config);
  restarting.insert(restarting.end(), outdated.begin(), outdated.end());
  if (!names.empty()) {
    names.insert(names.end(), restarting.begin(), restarting.end());
  }
  const auto all = components_of(folder, config, *musterctl, runtime.environment);
  const auto chosen = select_components(all, names);
  if (!chosen) {
    return fail(chosen.error());
  }
  const auto components = with_dependencies(all, *chosen);

  Supervisor supervisor(runtime, folder);
  Result<> done = folder.write(config);
  done = done ? ensure_credentials(folder, config) : done;
  if (done && !restarting.empty()) {
    done = supervisor.stop(*select_components(all, restarting), StopMode::graceful);
  }
  done = done ? supervisor.start(components, Tier::store) : done;
  done = done ? supervisor.start(components, Tier::server) : done;
  // Install the APIs before the garbage collector starts, because it runs discovery only every 30
  // s.
  if (done && options.install_apis) {
    done = admin_connection(folder, k_control_plane, config.clusters.front().port)
               .and_then(options.install_apis);
  }
  done = done ? supervisor.start(components, Tier::client) : done;
  if (!done) {
    supervisor.kill_started();
    // Restore the previous flags, because the new ones may be why a process failed to start.
    config.reconcile_args = before.reconcile_args;
    config.agent_args = before.agent_args;
    std::ignore = folder.write(config);
    return fail(done.error());
  }
  return status_of(folder, config);
}

}  // namespace

Result<SandboxConfig> require_config(const Folder& folder) {
  return folder.read().and_then(
      [&](const std::optional<SandboxConfig>& config) -> Result<SandboxConfig> {
        return config ? Result<SandboxConfig>(*config) : fail(no_sandbox(folder));
      });
}

Result<Status> up(const Runtime& runtime, const Folder& folder, const UpOptions& options) {
  const int members = options.members.value_or(2);
  const bool is_new = !folder.exists();
  if (is_new) {
    // A missing binary is the likeliest failure, so check for it before the folder is created.
    const auto made = find_programs({}, runtime.environment).and_then([&](const StringMap&) {
      return make_folder(folder.path());
    });
    if (!made) {
      return fail(made.error());
    }
  }
  const auto locked = lock_and_read(runtime, folder);
  if (!locked) {
    return fail(locked.error());
  }
  const auto config = locked->config ? *locked->config : new_config(members, is_new);
  if (!config) {
    return fail(config.error());
  }
  if (options.members && std::ssize(config->clusters) != members + 1) {
    return fail({.kind = ErrorKind::refused,
                 .object = folder.path(),
                 .cause = "it already holds a sandbox with " +
                          kubeio::counted(config->clusters.size() - 1, "member"),
                 .next = "leave out --members, or first run: " + folder.command("down")});
  }
  return bring_up(runtime, folder, *config, {}, options);
}

Result<bool> down(const Runtime& runtime, const Folder& folder) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->config) {
    return locked ? Result<bool>(false) : fail(locked.error());
  }
  const SandboxConfig& config = *locked->config;
  return Supervisor(runtime, folder)
      .stop(listed_components(folder, config), StopMode::abrupt)
      .and_then([&] { return folder.remove(config); })
      .map([] { return true; });
}

Result<Status> status(const Folder& folder) {
  return require_config(folder).map(
      [&](const SandboxConfig& config) { return status_of(folder, config); });
}

Result<Status> stop(const Runtime& runtime, const Folder& folder,
                    const std::vector<std::string>& names, StopMode stop_mode) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->config) {
    return fail(locked ? no_sandbox(folder) : locked.error());
  }
  const SandboxConfig& config = *locked->config;
  return select_components(listed_components(folder, config), names)
      .and_then([&](const std::vector<Component>& chosen) {
        return Supervisor(runtime, folder).stop(chosen, stop_mode);
      })
      .map([&] { return status_of(folder, config); });
}

Result<Status> start(const Runtime& runtime, const Folder& folder,
                     const std::vector<std::string>& names, const ExtraArgs& extra_args) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->config) {
    return fail(locked ? no_sandbox(folder) : locked.error());
  }
  return bring_up(runtime, folder, *locked->config, names, {.extra_args = extra_args});
}

}  // namespace sandbox
