#include "core/operations/get/liveness.hpp"

#include <memory>
#include <utility>

namespace core {
namespace {

class LivenessCheck {
 public:
  LivenessCheck(kubeio::Loop& loop, kubeio::Api& api, Duration pause, Duration limit,
                std::function<void(Error)> on_lost)
      : m_loop(loop), m_api(api), m_pause(pause), m_limit(limit), m_on_lost(std::move(on_lost)) {
    probe_later();
  }
  LivenessCheck(const LivenessCheck&) = delete;
  LivenessCheck& operator=(const LivenessCheck&) = delete;

 private:
  void probe_later() {
    m_timer = m_loop.after(m_pause, [this] { probe(); });
  }

  void probe() {
    m_probe = m_api.fetch("/version", [this](const Result<std::string>& reply) {
      if (!reply && kubeio::is_transient(reply.error()) && reply.error().status != 429) {
        lose(reply.error());
      } else {
        probe_later();
      }
    });
    m_timer = m_loop.after(m_limit, [this] { lose(silent_member_error(m_pause + m_limit)); });
  }

  /// The callback may destroy this object.
  void lose(Error error) {
    m_probe.reset();
    m_timer.reset();
    std::exchange(m_on_lost, {})(std::move(error));
  }

  kubeio::Loop& m_loop;
  kubeio::Api& m_api;
  Duration m_pause;
  Duration m_limit;
  std::function<void(Error)> m_on_lost;
  kubeio::CancelHandle m_timer;
  kubeio::CancelHandle m_probe;
};

}  // namespace

kubeio::CancelHandle check_liveness(kubeio::Loop& loop, kubeio::Api& api, Duration pause,
                                    Duration limit, std::function<void(Error)> on_lost) {
  return std::make_shared<LivenessCheck>(loop, api, pause, limit, std::move(on_lost));
}

Error silent_member_error(Duration timeout) {
  return {.cause = "the member did not answer within " + kubeio::format_duration(timeout),
          .reason = kubeio::k_unreachable};
}

}  // namespace core
