#include "kubeio/kubeconfig/persist_tokens.hpp"

#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kubeio/os/files.hpp"
#include "kubeio/os/posix.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace kubeio::kubeconfig {
namespace {

/// Parses the kubeconfig again, or returns a JSON null if that fails. Only a regular file is read:
/// a pipe has already been drained, and reading it might block.
Json reread(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return {};
  }
  return parse_yaml(read_file(path).value_or("")).value_or(Json());
}

Json* provider_config(Json& document, const OidcProvider& provider) {
  if (!at(document, "users").is_array()) {
    return nullptr;
  }
  for (Json& entry : document["users"]) {
    if (text_at(entry, "name") == provider.user &&
        text_at(entry, "user.auth-provider.config.idp-issuer-url") == provider.issuer &&
        text_at(entry, "user.auth-provider.config.client-id") == provider.client_id) {
      return &entry["user"]["auth-provider"]["config"];
    }
  }
  return nullptr;
}

Result<> rewrite_tokens(const OidcProvider& provider) {
  std::error_code ignored;
  // Symbolic links are resolved, so that the target is replaced and the link is kept.
  const std::string path = std::filesystem::canonical(provider.file, ignored);
  Json document = reread(path);
  Json* config = provider_config(document, provider);
  struct stat before {};
  if (config == nullptr || ::stat(path.c_str(), &before) != 0) {
    return fail({.cause = "the file cannot be read again, or no longer has this user"});
  }
  if (::access(path.c_str(), W_OK) != 0) {
    return fail({.cause = "the file is read-only"});
  }
  (*config)["id-token"] = provider.tokens.id.reveal();
  (*config)["refresh-token"] = provider.tokens.refresh.reveal();
  auto written = write_private_file(path, to_yaml(document));
  // Keep the file's owner. Under sudo, the new file would otherwise belong to root.
  [[maybe_unused]] const int unchanged = ::chown(path.c_str(), before.st_uid, before.st_gid);
  return written;
}

}  // namespace

std::optional<OidcProvider::Tokens> read_tokens(const OidcProvider& provider) {
  Json document = reread(provider.file);
  const Json* config = provider_config(document, provider);
  if (config == nullptr) {
    return std::nullopt;
  }
  return OidcProvider::Tokens{Sensitive(text_at(*config, "id-token")),
                              Sensitive(text_at(*config, "refresh-token"))};
}

Result<> store_tokens(const OidcProvider& provider) {
  const std::string lock = provider.file + ".lock";
  const int descriptor = ::open(lock.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0);
  if (descriptor < 0) {
    const std::string problem = describe_errno(errno);
    return fail({.cause = "cannot create the lock file " + lock + ": " + problem});
  }
  ::close(descriptor);
  auto written = rewrite_tokens(provider);
  ::unlink(lock.c_str());
  return written;
}

}  // namespace kubeio::kubeconfig
