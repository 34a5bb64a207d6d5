#include "commands/util/invitation_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "kubeio/base/encoding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace commands {
namespace {

namespace fs = std::filesystem;
using kubeio::Json;

constexpr const char* k_agent_file = "agent.yaml";
constexpr const char* k_secret_file = "secret.yaml";
constexpr const char* k_ignore_file = ".gitignore";

struct FolderFile {
  fs::path path;
  std::string text;
};

std::string yaml_stream(const std::vector<Json>& manifests) {
  std::string text;
  for (const Json& manifest : manifests) {
    text += "---\n" + kubeio::to_yaml(manifest);
  }
  return text;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// The objects in a file. There are none if the file is missing or is not YAML.
Result<core::Objects> objects_in_file(const fs::path& path) {
  if (!is_there(path)) {
    return core::Objects();
  }
  return kubeio::read_file(path).map([](const std::string& text) {
    core::Objects objects;
    for (const Json& document : kubeio::parse_yaml_documents(text).value_or(std::vector<Json>())) {
      objects.emplace_back(document);
    }
    return objects;
  });
}

std::optional<kubeio::Object> invited_object(const core::Objects& objects, const char* kind,
                                             const std::string& name) {
  for (const kubeio::Object& object : objects) {
    const auto attachments = core::recorded_attachments(object);
    if (object.text("kind") == kind && !object.json().contains("sops") && attachments.size() == 1 &&
        attachments.front().cluster == name) {
      return object;
    }
  }
  return std::nullopt;
}

/// The folder's kustomization, under whichever of kustomize's three names it has.
fs::path kustomization_in(const fs::path& folder) {
  for (const char* name : {"kustomization.yml", "Kustomization"}) {
    if (is_there(folder / name)) {
      return folder / name;
    }
  }
  return folder / "kustomization.yaml";
}

/// Whether the file has this text, even if git has changed its line endings.
bool has_text(const FolderFile& file) {
  const auto bytes = kubeio::read_file(file.path);
  return bytes && kubeio::decode_text(*bytes).utf8 == file.text;
}

/// Whether the folder's kustomization has the file among its resources. Returns nothing if there is
/// no kustomization that can be read.
std::optional<bool> kustomization_lists(const fs::path& folder, const char* file) {
  const auto objects = objects_in_file(kustomization_in(folder));
  if (!objects || objects->empty()) {
    return std::nullopt;
  }
  const auto resources = kubeio::texts_at(objects->front().json(), "resources");
  return std::any_of(resources.begin(), resources.end(), [&](const std::string& resource) {
    return fs::path(resource).lexically_normal() == file;
  });
}

/// Whether the text of a `.gitignore` has a line for the Secret's file.
bool ignores_secret(const std::string& text) {
  const auto lines = kubeio::split(kubeio::decode_text(text).utf8, '\n');
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    const std::string_view pattern = kubeio::trim(line);
    return pattern.substr(pattern.starts_with('/') ? 1 : 0) == k_secret_file;
  });
}

/// The files to write, in order. `agent.yaml` follows the Secret, so that a folder with that file
/// and without the Secret is one from which the user has taken the Secret.
std::vector<FolderFile> files_to_write(const fs::path& folder, const core::Invitation& invitation) {
  std::vector<FolderFile> files;
  std::vector<std::string> resources = {k_agent_file};
  // The first run adds the line even without a Secret, since a later run may write one.
  const fs::path ignore_file = folder / k_ignore_file;
  const auto ignored = is_there(ignore_file) ? kubeio::read_file(ignore_file) : std::string();
  if (!is_there(folder / k_agent_file) && ignored && !ignores_secret(*ignored)) {
    files.push_back({ignore_file, *ignored + (ignored->empty() ? "" : "\n") +
                                      "# The agent's private key. Commit an encrypted copy "
                                      "instead.\n/" +
                                      k_secret_file + "\n"});
  }
  if (invitation.secret) {
    files.push_back({folder / k_secret_file, kubeio::to_yaml(*invitation.secret)});
    resources.emplace_back(k_secret_file);
  }
  files.push_back(
      {folder / k_agent_file,
       "# Written by musterctl, which overwrites this file. Make changes in a patch.\n" +
           yaml_stream(invitation.manifests)});
  if (const fs::path path = kustomization_in(folder); !is_there(path)) {
    files.push_back({path, kubeio::to_yaml({{"apiVersion", "kustomize.config.k8s.io/v1beta1"},
                                            {"kind", "Kustomization"},
                                            {"resources", resources}})});
  }
  std::erase_if(files, has_text);
  return files;
}

Result<> write_folder_file(const FolderFile& file) {
  std::error_code error;
  fs::create_directories(file.path.parent_path(), error);
  if (!error) {
    if (auto written = kubeio::write_private_file(file.path, file.text); !written) {
      return written;
    }
  }
  if (!error && file.path.filename() != k_secret_file) {
    fs::permissions(file.path, fs::perms::group_read | fs::perms::others_read,
                    fs::perm_options::add, error);
  }
  if (error) {
    return fail({.object = file.path,
                 .cause = "cannot write it: " + kubeio::lower_case(error.message()),
                 .next = "check that its directory can be created, and is writable"});
  }
  return {};
}

/// Warns where the user's kustomization or `.gitignore` does not match the folder.
void check_users_files(const fs::path& folder, const core::Invitation& invitation, bool is_dry_run,
                       std::vector<core::Note>& notes) {
  const auto warn = [&](const fs::path& path, const char* reason, const std::string& next) {
    notes.push_back({core::Note::Kind::warning, invitation.attachment.cluster, path, reason, next});
  };
  if (!kustomization_lists(folder, k_agent_file).value_or(true)) {
    warn(kustomization_in(folder), "it does not list agent.yaml", "add that file to its resources");
  }
  if (!invitation.has_new_certificate) {
    return;
  }
  if (!kustomization_lists(folder, k_secret_file).value_or(true)) {
    warn(kustomization_in(folder), "it does not list secret.yaml, which has a new certificate",
         "encrypt that file again, or add it to the resources");
  }
  if (!is_dry_run && !ignores_secret(kubeio::read_file(folder / k_ignore_file).value_or(""))) {
    warn(folder / k_secret_file, "it holds a private key in the clear, and is not in .gitignore",
         "encrypt that file before you commit the folder");
  }
}

}  // namespace

Flag update_cluster_flag() {
  return bool_flag("update-cluster",
                   "Change an invited member's address, provider, region or zones, although its "
                   "agent cannot restart until the new manifests are applied");
}

std::string invitation_text(const core::Invitation& invitation) {
  std::vector<Json> manifests = invitation.manifests;
  if (invitation.secret) {
    manifests.insert(manifests.begin() + 1, *invitation.secret);
  }
  return yaml_stream(manifests);
}

Result<core::EarlierManifests> read_invitation_folder(const std::string& folder,
                                                      const std::string& name) {
  std::error_code ignored;
  if (is_there(folder) && !fs::is_directory(folder, ignored)) {
    return fail({.kind = ErrorKind::usage, .object = folder, .cause = "it is not a directory"});
  }
  const fs::path agent_file = fs::path(folder) / k_agent_file;
  const fs::path secret_file = fs::path(folder) / k_secret_file;
  const auto agent = objects_in_file(agent_file);
  const auto secret = objects_in_file(secret_file);
  if (!agent || !secret) {
    return fail((agent ? secret : agent).error());
  }
  core::EarlierManifests earlier{invited_object(*agent, "Deployment", name),
                                 invited_object(*secret, "Secret", name)};
  // SOPS and kubeseal leave the Secret's name readable, unless SOPS encrypts every value.
  earlier.is_secret_file_sealed = earlier.deployment && !earlier.secret && secret->size() == 1 &&
                                  (secret->front().name() == core::k_agent_kubeconfig ||
                                   secret->front().json().contains("sops"));
  earlier.is_listed_secret_missing =
      !is_there(secret_file) && kustomization_lists(folder, k_secret_file).value_or(false);
  const bool is_agent_foreign = is_there(agent_file) && !earlier.deployment;
  if (is_agent_foreign ||
      (is_there(secret_file) && !earlier.secret && !earlier.is_secret_file_sealed)) {
    return fail({.kind = ErrorKind::refused,
                 .cluster = name,
                 .object = is_agent_foreign ? agent_file : secret_file,
                 .cause = "it is not from an invitation of " + name + ", and would be overwritten",
                 .next = "give each member a folder of its own, or move that file"});
  }
  return earlier;
}

std::vector<std::string> write_invitation_folder(Context& context, const std::string& folder,
                                                 const core::Invitation& invitation,
                                                 core::Outcome& outcome) {
  std::vector<std::string> paths;
  for (const FolderFile& file : files_to_write(folder, invitation)) {
    if (const auto written = context.args.flag("dry-run") ? Result<>() : write_folder_file(file);
        !written) {
      outcome.errors.push_back(written.error());
      append_outcome(outcome,
                     context.driver().run(core::undo_invite_job(invitation, outcome.steps)));
      return paths;
    }
    paths.push_back(file.path);
  }
  check_users_files(folder, invitation, context.args.flag("dry-run"), outcome.notes);
  return paths;
}

std::vector<std::string> written_lines(const Arguments& args, std::vector<std::string> paths) {
  for (std::string& path : paths) {
    path.insert(0, args.flag("dry-run") ? "would write " : "wrote ");
  }
  return paths;
}

}  // namespace commands
