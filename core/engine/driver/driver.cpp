#include "core/engine/driver/driver.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/engine/cache/view.hpp"
#include "core/engine/driver/job_task.hpp"
#include "core/engine/driver/task.hpp"

namespace core {
namespace {

/// A long-running task that is not tied to an object.
class NamedTask final : public Task {
 public:
  NamedTask(Runtime& runtime, std::string name, ReconcileFunc reconcile)
      : Task(runtime, WriteQueue::Priority::urgent),
        m_name(std::move(name)),
        m_reconcile(std::move(reconcile)) {
    wake();
  }

 private:
  [[nodiscard]] std::string name() const override { return m_name; }
  Plan reconcile(View& view) override { return m_reconcile(view); }

  std::string m_name;
  ReconcileFunc m_reconcile;
};

/// A running controller. It keeps one task for each object that the controller's query selects.
class ControllerRun {
 public:
  ControllerRun(Runtime& runtime, Controller controller)
      : m_runtime(runtime),
        m_controller(std::move(controller)),
        m_informer(runtime.cache.informer(m_controller.endpoint, {m_controller.query, true})),
        m_ref{m_controller.query.type} {
    m_listening = m_informer.listen([this](const Object& object) { on_change(object); });
  }

  [[nodiscard]] bool is_answered() const { return m_informer.is_known() || m_informer.error(); }

  void collect_waits(std::vector<Error>& waits) const {
    // An API that is not installed has no objects to wait for.
    if (m_informer.error() && m_informer.error()->reason != kubeio::k_no_such_api) {
      waits.push_back(*m_informer.error());
      waits.back().cluster = m_controller.endpoint.cluster;
    }
    for (const auto& [key, task] : m_tasks) {
      const auto blockers = task.blockers();
      waits.insert(waits.end(), blockers.begin(), blockers.end());
    }
  }

 private:
  using Key = std::pair<std::string, std::string>;  ///< A namespace and a name.

  class ObjectTask final : public Task {
   public:
    explicit ObjectTask(ControllerRun& run)
        : Task(run.m_runtime, WriteQueue::Priority::leader_only), m_run(run) {}

    const Key* key = nullptr;
    bool is_deleted = false;

   private:
    [[nodiscard]] std::string name() const override {
      return describe(ObjectRef{m_run.m_ref.type, key->first, key->second});
    }

    Plan reconcile(View& view) override {
      std::tie(m_run.m_ref.ns, m_run.m_ref.name) = *key;
      return m_run.m_controller.reconcile(view, m_run.m_ref);
    }

    void on_end(const Plan& plan) override {
      if (is_deleted && plan.is_settled() && !plan.requeue_at) {
        m_run.m_tasks.erase(m_run.m_tasks.find(*key));
      }
    }

    ControllerRun& m_run;
  };

  void on_change(const Object& object) {
    auto& [key, task] = *m_tasks.try_emplace({object.ns(), object.name()}, *this).first;
    task.key = &key;
    task.is_deleted = m_informer.peek(object.ns(), object.name()) == nullptr;
    task.wake_first();
  }

  Runtime& m_runtime;
  Controller m_controller;
  Informer& m_informer;
  ObjectRef m_ref;  ///< The object that is being reconciled.
  std::map<Key, ObjectTask> m_tasks;
  kubeio::CancelHandle m_listening;
};

}  // namespace

struct Driver::State {
  State(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress)
      : runtime(loop, std::move(connector), progress) {}

  Runtime runtime;
  std::map<std::string, std::unique_ptr<ControllerRun>> controllers;
  std::map<std::string, std::unique_ptr<NamedTask>> tasks;
};

Driver::Driver(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress)
    : m_state(std::make_unique<State>(loop, std::move(connector), progress)) {
  m_state->runtime.start_controller = [this](Controller controller) {
    start(std::move(controller));
  };
}

Driver::~Driver() = default;

void Driver::connect(const Endpoint& endpoint, const Connection& connection) {
  m_state->runtime.cache.connect(endpoint, connection);
}

std::vector<Outcome> Driver::run(std::vector<Job> jobs, std::size_t at_once) {
  Runtime& runtime = m_state->runtime;
  runtime.progress.jobs_queued(jobs.size());
  std::vector<Outcome> outcomes(jobs.size());
  std::map<std::size_t, std::unique_ptr<JobTask>> running;
  std::size_t started = 0;
  const auto has_ended = [](const auto& entry) { return entry.second->has_ended(); };
  bool is_interrupted = false;
  while (!is_interrupted && (started < jobs.size() || !running.empty())) {
    for (; started < jobs.size() && running.size() < at_once; ++started) {
      running[started] = std::make_unique<JobTask>(runtime, jobs[started]);
    }
    is_interrupted = !runtime.loop.run_until(
        [&] { return std::any_of(running.begin(), running.end(), has_ended); });
    std::erase_if(running, [&](const auto& entry) {
      if (!is_interrupted && !has_ended(entry)) {
        return false;
      }
      outcomes[entry.first] = entry.second->finish();
      runtime.progress.job_ended(jobs[entry.first].name, outcomes[entry.first].errors.empty());
      return true;
    });
  }
  for (; started < jobs.size(); ++started) {
    outcomes[started].errors.push_back(
        {.kind = ErrorKind::interrupted,
         .cause = "interrupted before work on every member had started",
         .next = "run the same command again to finish"});
  }
  return outcomes;
}

Outcome Driver::run(Job job) {
  return std::move(run(std::vector<Job>{std::move(job)}).front());
}

void Driver::start(Controller controller) {
  auto& run = m_state->controllers[controller.name];
  if (!run) {
    run = std::make_unique<ControllerRun>(m_state->runtime, std::move(controller));
  }
}

void Driver::start(const std::string& name, ReconcileFunc reconcile) {
  m_state->tasks[name] = std::make_unique<NamedTask>(m_state->runtime, name, std::move(reconcile));
}

void Driver::resync() {
  m_state->runtime.cache.wake_all();
}

void Driver::set_leader_check(std::function<bool()> is_leader) {
  m_state->runtime.write_queue.is_leader = std::move(is_leader);
}

bool Driver::is_leader() const {
  return m_state->runtime.write_queue.may_write();
}

void Driver::inspect(const std::function<void(View&)>& read) {
  struct NeverWoken final : Subscriber {
    void wake() override {}
  } subscriber;
  subscriber.begin_reconcile();
  View view(m_state->runtime.cache, subscriber);
  read(view);
}

bool Driver::is_idle() const {
  return m_state->runtime.busy == 0 &&
         std::all_of(m_state->controllers.begin(), m_state->controllers.end(),
                     [](const auto& entry) { return entry.second->is_answered(); });
}

std::vector<Error> Driver::waits() const {
  std::vector<Error> waits;
  for (const auto& [name, run] : m_state->controllers) {
    run->collect_waits(waits);
  }
  for (const auto& [name, task] : m_state->tasks) {
    const auto blockers = task->blockers();
    waits.insert(waits.end(), blockers.begin(), blockers.end());
  }
  return waits;
}

std::uint64_t Driver::internal_errors() const {
  return m_state->runtime.internal_errors;
}

}  // namespace core
