#pragma once

#include <deque>
#include <list>
#include <string>
#include <vector>

#include "kubeio/http/client.hpp"

// A fake API server for the tests of the HTTP client. Each test lists the responses to send.
namespace kubeio::remote {

/// A complete HTTP response. Each line of `headers` must end in CRLF.
[[nodiscard]] std::string http(int status, const std::string& body,
                               const std::string& headers = "");
/// The start of a streaming response, whose body continues until the server closes the connection.
[[nodiscard]] std::string stream(const std::string& start = "");
/// An entry of `ScriptedServer::script` that sends no response, and keeps the connection open.
inline constexpr const char* k_silence = "silence";
/// An entry of `ScriptedServer::script` that closes the connection without a response.
inline constexpr const char* k_hang_up = "";

[[nodiscard]] bool holds(const std::string& text, const std::string& part);

/// An HTTP/1.1 server on loopback that answers each request with the next entry of `script`. Once
/// the script is empty, requests get no response. The server runs on the same event loop as the
/// client under test.
class ScriptedServer {
 public:
  ScriptedServer();
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  /// Writes `data` to every open connection that has sent a request.
  void push(const std::string& data);
  /// Ends the response on every open connection that has sent a request.
  void hang_up();
  void stop_listening();
  [[nodiscard]] std::size_t open_connections() const { return m_peers.size(); }

  /// Runs the loop until `done` returns true, and fails the test if that takes more than 20 s.
  void run_until(const std::function<bool()>& done);
  void run_for(Duration duration);

  EventLoop loop;
  Connection connection;
  std::deque<std::string> script;
  std::vector<std::string> requests;  ///< The raw requests, with their headers and bodies.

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
