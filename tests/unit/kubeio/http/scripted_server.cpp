#include "scripted_server.hpp"

#include <array>
#include <utility>

#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace kubeio::remote {
namespace {

bool is_whole_request(const std::string& text) {
  constexpr std::string_view k_length = "Content-Length: ";
  const auto end = text.find("\r\n\r\n");
  const auto length = text.find(k_length);
  return end != std::string::npos &&
         (length > end ||
          text.size() >= end + 4 + std::stoul(text.substr(length + k_length.size())));
}

}  // namespace

std::string http(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     body.size(), headers, body);
}

std::string stream(const std::string& start) {
  return "HTTP/1.1 200 -\r\nConnection: close\r\n\r\n" + start;
}

bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

ScriptedServer::ScriptedServer() : m_listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  REQUIRE(::bind(m_listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(::listen(m_listener, SOMAXCONN) == 0);
  REQUIRE(::getsockname(m_listener, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  connection.server = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  m_accepting = loop.when_ready(m_listener, POLLIN, [this](short /*events*/) {
    Peer& peer = m_peers.emplace_back();
    peer.socket = ::accept4(m_listener, nullptr, nullptr, SOCK_CLOEXEC);
    peer.reading =
        loop.when_ready(peer.socket, POLLIN, [this, &peer](short /*events*/) { read_from(peer); });
  });
}

ScriptedServer::~ScriptedServer() {
  stop_listening();
  while (!m_peers.empty()) {
    close(m_peers.front());
  }
}

void ScriptedServer::push(const std::string& data) {
  for (const Peer& peer : m_peers) {
    if (peer.answered) {
      ::send(peer.socket, data.data(), data.size(), 0);
    }
  }
}

void ScriptedServer::hang_up() {
  for (const Peer& peer : m_peers) {
    if (peer.answered) {
      ::shutdown(peer.socket, SHUT_WR);
    }
  }
}

void ScriptedServer::stop_listening() {
  m_accepting.reset();
  ::close(std::exchange(m_listener, -1));
}

void ScriptedServer::run_until(const std::function<bool()>& done) {
  bool late = false;
  const CancelHandle limit = loop.after(std::chrono::seconds(20), [&] { late = true; });
  REQUIRE(loop.run_until([&] { return late || done(); }));
  REQUIRE_FALSE(late);
}

void ScriptedServer::run_for(Duration duration) {
  REQUIRE(loop.sleep(duration));
}

void ScriptedServer::read_from(Peer& peer) {
  std::array<char, 4096> buffer{};
  const auto size = ::read(peer.socket, buffer.data(), buffer.size());
  if (size <= 0) {
    close(peer);
    return;
  }
  peer.input.append(buffer.data(), static_cast<std::size_t>(size));
  if (!is_whole_request(peer.input)) {
    return;
  }
  requests.push_back(std::exchange(peer.input, {}));
  peer.answered = true;
  if (script.empty()) {
    return;
  }
  const std::string answer = script.front();
  script.pop_front();
  if (answer == k_hang_up) {
    close(peer);
  } else if (answer != k_silence) {
    ::send(peer.socket, answer.data(), answer.size(), 0);
  }
}

void ScriptedServer::close(Peer& peer) {
  ::close(peer.socket);
  m_peers.remove_if([address = &peer](const Peer& other) { return &other == address; });
}

}  // namespace kubeio::remote
