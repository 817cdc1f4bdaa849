#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace redwing {

// A thread for calls that wait on the disk. It runs jobs in order, and all its methods belong to the keyspace thread.
class Worker {
 public:
  using Job = std::function<void()>;
  // Gets the text of what the job threw, or an empty string.
  using Done = std::function<void(const std::string& error)>;

  // `wake` is called on the worker's thread when poll() has something to do.
  explicit Worker(std::function<void()> wake) : wake_(std::move(wake)) {}
  // Finishes the jobs first.
  ~Worker();

  // The job is also destroyed on the worker's thread, so it can hold the last reference to a file.
  void submit(Job job, Done done = nullptr);
  // Calls `done` for the jobs that have ended.
  void poll();
  // Waits until `jobs` at most are unfinished.
  void wait_for_backlog(size_t jobs);
  size_t backlog() const;
  // Waits and polls until nothing is left.
  void drain();

 private:
  struct Task {
    Job job;
    Done done;
    std::string error;
  };

  void run();

  std::function<void()> wake_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  // The front one may be running.
  std::deque<Task> waiting_;
  std::deque<Task> ended_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace redwing
