#include "kubeio/http/proxy.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <arpa/inet.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"

namespace kubeio::remote {
namespace {

/// An IPv6 address. An IPv4 address is stored in its IPv4-mapped form.
using Address = std::array<unsigned char, 16>;

std::optional<Address> parse_address(std::string text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
  }
  Address address{};
  if (::inet_pton(AF_INET, text.c_str(), &address[12]) == 1) {
    address[10] = address[11] = 0xff;
  } else if (::inet_pton(AF_INET6, text.c_str(), address.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

bool is_in_network(const Address& address, const std::string& cidr) {
  const auto slash = cidr.find('/');
  const auto network = parse_address(cidr.substr(0, slash));
  const auto bits = parse_number<unsigned>(cidr.substr(slash + 1));
  const unsigned mapped = cidr.find(':') == std::string::npos ? 96 : 0;
  if (!network || !bits || *bits > 128 - mapped) {
    return false;
  }
  for (unsigned bit = 0; bit < mapped + *bits; ++bit) {
    if (((address[bit / 8] ^ (*network)[bit / 8]) & (0x80U >> (bit % 8))) != 0) {
      return false;
    }
  }
  return true;
}

/// Whether one entry of NO_PROXY covers the host.
bool covers(std::string entry, const std::string& host, const std::string& port) {
  const auto address = parse_address(host);
  if (entry == "*") {
    return true;
  }
  if (entry.find('/') != std::string::npos) {
    return address && is_in_network(*address, entry);
  }
  if (const auto colon = entry.rfind(':'); colon != std::string::npos && !parse_address(entry)) {
    if (entry.substr(colon + 1) != port) {
      return false;
    }
    entry.resize(colon);
  }
  if (address || entry.empty()) {
    return address && address == parse_address(entry);
  }
  if (entry.starts_with("*.")) {
    entry.erase(0, 1);
  }
  return entry.starts_with('.') ? host.ends_with(entry)
                                : host == entry || host.ends_with("." + entry);
}

std::string variable_in_either_case(const StringMap& environment, const std::string& name) {
  const std::string value = variable(environment, name);
  return value.empty() ? variable(environment, lower_case(name)) : value;
}

std::string proxy_from_environment(const Url& server, const StringMap& environment) {
  const auto exempt =
      split("127.0.0.0/8,::1," + variable_in_either_case(environment, "NO_PROXY"), ',');
  const std::string host = lower_case(server.host);
  const bool direct = host == "localhost" ||
                      std::any_of(exempt.begin(), exempt.end(), [&](const std::string& entry) {
                        return covers(lower_case(trim(entry)), host, server.port_or_default());
                      });
  return direct ? ""
                : variable_in_either_case(environment,
                                          server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace

std::string choose_proxy(const Url& server, const std::string& proxy_url,
                         const StringMap& environment) {
  std::string proxy = proxy_url.empty() ? proxy_from_environment(server, environment) : proxy_url;
  if (!proxy.empty() && proxy.find("://") == std::string::npos) {
    return "http://" + proxy;
  }
  const std::string scheme = lower_case(proxy.substr(0, proxy.find("://")));
  proxy.replace(0, scheme.size(), scheme);
  if (proxy.starts_with("socks5://")) {
    proxy.insert(6, "h");  // As in Go, the proxy resolves the host name (socks5h).
  }
  return proxy;
}

}  // namespace kubeio::remote
