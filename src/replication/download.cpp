#include "replication/download.h"

#include <algorithm>
#include <cstring>

#include "replication/link_error.h"

namespace redwing::replication {
namespace {

constexpr Bytes kMarkedHeader = "$EOF:";
constexpr size_t kMarkBytes = 40;

}  // namespace

Download::Download(Bytes header, std::shared_ptr<SyncFile> target, Files& files) : target_(std::move(target)) {
  if (header.starts_with(kMarkedHeader) && header.size() == kMarkedHeader.size() + kMarkBytes) {
    end_mark_ = header.substr(kMarkedHeader.size());
  } else {
    if (header.starts_with('$')) total_bytes_ = parse_int(header.substr(1)).value_or(-1);
    if (total_bytes_ <= 0) throw LinkError("it sent " + quote(header) + " in place of a snapshot");
  }
  target_->file = files.create(target_->path);
}

bool Download::take(Buffer& input) {
  if (end_mark_.empty()) {
    write(input, std::min<uint64_t>(input.size(), total_bytes_ - bytes_read()));
    return bytes_read() == static_cast<uint64_t>(total_bytes_);
  }
  if (input.size() < kMarkBytes) return false;
  const auto* mark = static_cast<const char*>(memmem(input.data(), input.size(), end_mark_.data(), kMarkBytes));
  // The last bytes may be the start of the mark.
  write(input, mark != nullptr ? mark - input.data() : input.size() - kMarkBytes + 1);
  if (mark != nullptr) input.consume(kMarkBytes);
  return mark != nullptr;
}

void Download::write(Buffer& input, size_t size) {
  target_->file->write(target_->size, input.bytes().substr(0, size));
  target_->size += size;
  input.consume(size);
}

}  // namespace redwing::replication
