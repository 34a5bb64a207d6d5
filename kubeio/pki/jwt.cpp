#include "kubeio/pki/jwt.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace kubeio {

std::optional<Json> jwt_claims(const Sensitive& token) {
  const auto is_visible = [](char c) { return c > ' ' && c < 0x7f; };
  const auto parts = split(token.reveal(), '.');
  if (parts.size() != 3 || !std::all_of(token.reveal().begin(), token.reveal().end(), is_visible)) {
    return std::nullopt;
  }
  std::string payload = parts[1];
  std::replace(payload.begin(), payload.end(), '-', '+');
  std::replace(payload.begin(), payload.end(), '_', '/');
  payload.append((4 - payload.size() % 4) % 4, '=');
  const auto claims = parse_json(decode_base64(payload).value_or(""));
  return claims && claims->is_object() ? std::optional(*claims) : std::nullopt;
}

std::optional<Time> jwt_expiry(const Sensitive& token) {
  const auto claims = jwt_claims(token);
  if (!claims) {
    return std::nullopt;
  }
  // Some issuers write the number in quotes.
  const Json& written = at(*claims, "exp");
  const Json expiry =
      written.is_string() ? parse_json(text_at(written, "")).value_or(Json()) : written;
  constexpr double k_latest = 5e9;  // A `Time` cannot represent much later dates.
  const double seconds = expiry.is_number() ? std::clamp(expiry.number(), 0.0, k_latest) : 0;
  return Time(std::chrono::seconds(static_cast<std::int64_t>(seconds)));
}

}  // namespace kubeio
