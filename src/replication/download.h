#pragma once

#include "redwing/base/buffer.h"
#include "replication/sync_files.h"

namespace redwing::replication {

// A primary's snapshot on its way into a file. Its header is "$<length>", or "$EOF:<mark>" if that mark follows it.
class Download {
 public:
  // These throw LinkError and FileError.
  Download(Bytes header, std::shared_ptr<SyncFile> target, Files& files);
  // Consumes the snapshot's part of `input`. True once the file is whole.
  bool take(Buffer& input);

  const std::string& path() const { return target_->path; }
  uint64_t bytes_read() const { return target_->size; }
  // -1 if the header does not say.
  int64_t total_bytes() const { return total_bytes_; }

 private:
  void write(Buffer& input, size_t size);

  std::shared_ptr<SyncFile> target_;
  int64_t total_bytes_ = -1;
  std::string end_mark_;
};

}  // namespace redwing::replication
