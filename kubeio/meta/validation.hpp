#pragma once

#include <string_view>

#include "kubeio/base/error.hpp"

// Validates names, labels and URLs by Kubernetes' rules. A failed check returns a usage error that
// starts with `what` (such as "the namespace"), quotes the text and states the rule.
namespace kubeio {

/// Whether the text is a DNS subdomain (RFC 1123), which the name of a custom resource such as a
/// binding or a Work must be.
[[nodiscard]] bool is_subdomain(std::string_view text);

[[nodiscard]] Result<> check_dns_label(std::string_view what, std::string_view text,
                                       std::size_t max_length = 63);
[[nodiscard]] Result<> check_label_key(std::string_view what, std::string_view text);
[[nodiscard]] Result<> check_label_value(std::string_view what, std::string_view text);
/// Requires an http or https URL with a host, and with no user, query or fragment.
[[nodiscard]] Result<> check_server_url(std::string_view what, std::string_view text);
/// Requires an http, https or socks5 URL with a host.
[[nodiscard]] Result<> check_proxy_url(std::string_view what, std::string_view text);

}  // namespace kubeio
