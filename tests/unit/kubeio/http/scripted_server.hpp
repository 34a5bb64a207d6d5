#pragma once

#include <deque>
#include <list>
#include <string>
#include <vector>

#include "kubeio/http/client.hpp"

namespace kubeio::remote {

/// A whole HTTP response. Each of `headers` ends in CRLF.
[[nodiscard]] std::string http(int status, const std::string& body,
                               const std::string& headers = "");
/// The start of a response whose body goes on until the server hangs up.
[[nodiscard]] std::string stream(const std::string& start = "");
/// In a script: keep the connection open and say nothing.
inline constexpr const char* k_silence = "silence";
/// In a script: close the connection without a word.
inline constexpr const char* k_hang_up = "";

[[nodiscard]] bool holds(const std::string& text, const std::string& part);

/// An HTTP/1.1 server on loopback that gives the answers of its script in turn, then silence. It
/// runs on the same loop as the client under test.
class ScriptedServer {
 public:
  ScriptedServer();
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  /// Writes to every connection that was left open.
  void push(const std::string& data);
  /// Closes every connection that was left open.
  void hang_up();
  void stop_listening();
  [[nodiscard]] std::size_t open_connections() const { return m_peers.size(); }

  /// Runs the loop, and fails the test if `done` does not come to hold.
  void run_until(const std::function<bool()>& done);
  void run_for(Duration duration);

  EventLoop loop;
  Connection connection;
  std::deque<std::string> script;
  std::vector<std::string> requests;  ///< Each as it came, with its headers and body.

 private:
  struct Peer {
    int socket = -1;
    std::string input;
    bool answered = false;
    CancelHandle reading;
  };

  void read_from(Peer& peer);
  void close(Peer& peer);

  int m_listener = -1;
  CancelHandle m_accepting;
  std::list<Peer> m_peers;
};

}  // namespace kubeio::remote
