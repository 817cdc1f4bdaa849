#include "redwing/persistence/worker.h"

#include <utility>

namespace redwing {

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Worker::submit(Job job, Done done) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({std::move(job), std::move(done), {}});
  }
  changed_.notify_all();
  // Not before it is needed: a thread would not survive `daemonize`.
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
}

void Worker::poll() {
  std::unique_lock lock(mutex_);
  while (!ended_.empty()) {
    const Task task = std::move(ended_.front());
    ended_.pop_front();
    lock.unlock();
    task.done(task.error);
    lock.lock();
  }
}

void Worker::wait_for_backlog(size_t jobs) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.size() <= jobs; });
}

size_t Worker::backlog() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

void Worker::drain() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() || !ended_.empty()) {
    changed_.wait(lock, [this] { return waiting_.empty(); });
    lock.unlock();
    poll();
    lock.lock();
  }
}

void Worker::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Task task = std::move(waiting_.front());
    lock.unlock();
    try {
      std::exchange(task.job, nullptr)();
    } catch (const std::exception& error) {
      task.error = error.what();
    }
    lock.lock();
    waiting_.pop_front();
    if (task.done) {
      ended_.push_back(std::move(task));
      // Under the lock, so that nothing is woken once drain() has returned.
      wake_();
    }
    changed_.notify_all();
  }
}

}  // namespace redwing
