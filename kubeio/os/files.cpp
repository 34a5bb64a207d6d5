#include "kubeio/os/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

#include "kubeio/os/loop.hpp"
#include "kubeio/os/posix.hpp"

namespace kubeio {
namespace {

/// Far larger than any configuration file. The limit keeps a device or a disk image that was named
/// by mistake from exhausting memory.
constexpr std::size_t k_max_file_bytes = std::size_t{64} << 20;

Error unreadable(const std::string& path, int code) {
  if (code == EINTR) {  // Only SIGINT and SIGTERM interrupt a read, such as one from a pipe.
    return interrupted_error();
  }
  if (code == EMFILE) {
    return {.object = path,
            .cause = "cannot read it: " + describe_errno(code),
            .next = k_raise_file_limit};
  }
  if (code == EFBIG) {
    return {.kind = ErrorKind::usage,
            .object = path,
            .cause =
                "it is too large: the limit is " + std::to_string(k_max_file_bytes >> 20U) + " MiB",
            .next = "check that this is the file that you meant"};
  }
  return {.kind = ErrorKind::usage,
          .object = path,
          .cause = "cannot read it: " + describe_errno(code),
          .next = code == EACCES ? "check the file's owner and permissions" : "check the path",
          .reason = code == ENOENT ? k_no_such_file : ""};
}

Error unwritable(const std::string& path, int code) {
  return {.object = path,
          .cause = "cannot write it: " + describe_errno(code),
          .next = "check that its directory exists, is writable and has room"};
}

/// Returns 0 on success, and otherwise the errno.
int read_all(int descriptor, std::string& content) {
  std::array<char, 16384> buffer{};
  while (content.size() <= k_max_file_bytes) {
    const auto count = ::read(descriptor, buffer.data(), buffer.size());
    if (count == 0) {
      return 0;
    }
    if (count < 0) {
      return errno;
    }
    content.append(buffer.data(), count);
  }
  return EFBIG;
}

}  // namespace

Result<std::string> read_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  if (const int code = file.fd < 0 ? errno : read_all(file.fd, content); code != 0) {
    return fail(unreadable(path, code));
  }
  return content;
}

Result<> write_private_file(const std::string& path, std::string_view content) {
  std::string temporary = path + ".XXXXXX";
  const int descriptor = ::mkostemp(temporary.data(), O_CLOEXEC);  // Created with mode 0600.
  if (descriptor < 0) {
    return fail(unwritable(path, errno));
  }
  int code = write_all(descriptor, content);
  if (code == 0 && ::fsync(descriptor) != 0) {
    code = errno;
  }
  if (::close(descriptor) != 0 && code == 0) {
    code = errno;
  }
  if (code == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) {
    code = errno;
  }
  if (code != 0) {
    ::unlink(temporary.c_str());
    return fail(unwritable(path, code));
  }
  return {};
}

StringMap read_environment() {
  StringMap environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::string variable(const StringMap& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string() : found->second;
}

}  // namespace kubeio
