#include "sandbox/sandbox.hpp"

#include "kubeio/base/text.hpp"
#include "sandbox/credentials.hpp"
#include "sandbox/host.hpp"

namespace sandbox {
namespace {

using Tier = Service::Tier;

/// Returns the components without musterctl's path and environment. That is enough to list and stop
/// them, but not to start them.
std::vector<Service> listed_services(const Folder& folder, const Record& record) {
  return services_of(folder, record, "", {});
}

Status status_of(const Folder& folder, const Record& record) {
  Status status;
  for (const auto& cluster : record.clusters) {
    status.clusters.push_back(
        {cluster.name, loopback_url(cluster.port), folder.kubeconfig(cluster.name)});
  }
  for (const auto& service : listed_services(folder, record)) {
    const auto process = folder.running(service.name);
    status.processes.push_back(
        {service.name, process ? std::optional(process->pid) : std::nullopt, service.launch.log});
  }
  return status;
}

/// A folder's lock, and the configuration that was read under that lock.
struct Locked {
  std::shared_ptr<void> lock;
  std::optional<Record> record;
};

Result<Locked> lock_and_read(const Runtime& runtime, const Folder& folder) {
  if (!folder.exists()) {
    return Locked{};
  }
  return folder.lock(runtime.loop).and_then([&](const std::shared_ptr<void>& lock) {
    return folder.read().map([&](const std::optional<Record>& record) {
      return Locked{lock, record};
    });
  });
}

Error no_sandbox(const Folder& folder) {
  return {
      .object = folder.path(), .cause = "there is no sandbox here", .next = folder.command("up")};
}

Result<Record> new_record(int members, bool made_folder) {
  auto ports = pick_ports(static_cast<std::size_t>(members) + 3);
  if (!ports) {
    return fail(ports.error());
  }
  Record record{
      .made_folder = made_folder, .etcd_port = ports->at(0), .etcd_peer_port = ports->at(1)};
  for (std::size_t index = 2; index < ports->size(); ++index) {
    record.clusters.push_back({cluster_name(index - 2), ports->at(index)});
  }
  return record;
}

/// Stores the extra flags in `record`, and returns the running processes that must restart for
/// them.
std::vector<std::string> retune(const Folder& folder, Record& record, const Tuning& tuning) {
  std::vector<std::string> affected;
  if (tuning.reconcile_args && *tuning.reconcile_args != record.reconcile_args) {
    record.reconcile_args = *tuning.reconcile_args;
    affected.emplace_back(k_core);
  }
  if (tuning.agent_args && *tuning.agent_args != record.agent_args) {
    record.agent_args = *tuning.agent_args;
    for (std::size_t index = 1; index < record.clusters.size(); ++index) {
      affected.push_back(kubelet_name(cluster_name(index)));
    }
  }
  std::erase_if(affected, [&](const std::string& name) { return !folder.running(name); });
  return affected;
}

/// Sets `record` to the current format. Returns the running clusters and fake kubelets that must
/// restart, because they were started for an older format, or before kube-scheduler was found.
std::vector<std::string> upgrade(const Folder& folder, const Record& before, Record& record) {
  record.format = k_format;
  std::vector<std::string> outdated;
  for (std::size_t index = 1; index < record.clusters.size(); ++index) {
    const std::string member = cluster_name(index);
    if (before.format != k_format && folder.running(member + "-apiserver")) {
      outdated.push_back(member);
    }
    if ((before.format != k_format || has_scheduler(before) != has_scheduler(record)) &&
        folder.running(kubelet_name(member))) {
      outdated.push_back(kubelet_name(member));
    }
  }
  return outdated;
}

/// Implements both `up` and `start`. The caller holds the folder's lock.
Result<Status> bring_up(const Runtime& runtime, const Folder& folder, const Record& before,
                        std::vector<std::string> names, const UpOptions& options) {
  const auto programs = find_programs(before.programs, runtime.environment);
  const auto musterctl = own_program();
  if (!programs || !musterctl) {
    return fail(programs ? musterctl.error() : programs.error());
  }
  Record record = before;
  record.programs = *programs;
  auto restarting = retune(folder, record, options.tuning);
  const auto outdated = upgrade(folder, before, record);
  restarting.insert(restarting.end(), outdated.begin(), outdated.end());
  if (!names.empty()) {
    names.insert(names.end(), restarting.begin(), restarting.end());
  }
  const auto all = services_of(folder, record, *musterctl, runtime.environment);
  const auto chosen = select_services(all, names);
  if (!chosen) {
    return fail(chosen.error());
  }
  const auto services = with_needs(all, *chosen);

  Supervisor supervisor(runtime, folder);
  Result<> done = folder.write(record);
  done = done ? ensure_credentials(folder, record) : done;
  if (done && !restarting.empty()) {
    done = supervisor.stop(*select_services(all, restarting), Manner::graceful);
  }
  done = done ? supervisor.start(services, Tier::store) : done;
  done = done ? supervisor.start(services, Tier::server) : done;
  // Install the APIs before the garbage collector starts, because it runs discovery only every 30
  // s.
  if (done && options.install_apis) {
    done = admin_connection(folder, k_control_plane, record.clusters.front().port)
               .and_then(options.install_apis);
  }
  done = done ? supervisor.start(services, Tier::client) : done;
  if (!done) {
    supervisor.undo();
    // Restore the previous flags, because the new ones may be why a process failed to start.
    record.reconcile_args = before.reconcile_args;
    record.agent_args = before.agent_args;
    std::ignore = folder.write(record);
    return fail(done.error());
  }
  return status_of(folder, record);
}

}  // namespace

Result<Record> require_record(const Folder& folder) {
  return folder.read().and_then([&](const std::optional<Record>& record) -> Result<Record> {
    return record ? Result<Record>(*record) : fail(no_sandbox(folder));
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
  const auto record = locked->record ? *locked->record : new_record(members, is_new);
  if (!record) {
    return fail(record.error());
  }
  if (options.members && std::ssize(record->clusters) != members + 1) {
    return fail({.kind = ErrorKind::refused,
                 .object = folder.path(),
                 .cause = "it already holds a sandbox with " +
                          kubeio::counted(record->clusters.size() - 1, "member"),
                 .next = "leave out --members, or first run: " + folder.command("down")});
  }
  return bring_up(runtime, folder, *record, {}, options);
}

Result<bool> down(const Runtime& runtime, const Folder& folder) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->record) {
    return locked ? Result<bool>(false) : fail(locked.error());
  }
  const Record& record = *locked->record;
  return Supervisor(runtime, folder)
      .stop(listed_services(folder, record), Manner::abrupt)
      .and_then([&] { return folder.remove(record); })
      .map([] { return true; });
}

Result<Status> status(const Folder& folder) {
  return require_record(folder).map(
      [&](const Record& record) { return status_of(folder, record); });
}

Result<Status> stop(const Runtime& runtime, const Folder& folder,
                    const std::vector<std::string>& names, Manner manner) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->record) {
    return fail(locked ? no_sandbox(folder) : locked.error());
  }
  const Record& record = *locked->record;
  return select_services(listed_services(folder, record), names)
      .and_then([&](const std::vector<Service>& chosen) {
        return Supervisor(runtime, folder).stop(chosen, manner);
      })
      .map([&] { return status_of(folder, record); });
}

Result<Status> start(const Runtime& runtime, const Folder& folder,
                     const std::vector<std::string>& names, const Tuning& tuning) {
  const auto locked = lock_and_read(runtime, folder);
  if (!locked || !locked->record) {
    return fail(locked ? no_sandbox(folder) : locked.error());
  }
  return bring_up(runtime, folder, *locked->record, names, {.tuning = tuning});
}

}  // namespace sandbox
