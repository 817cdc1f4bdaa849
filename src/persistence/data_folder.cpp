#include "redwing/persistence/data_folder.h"

#include "redwing/base/checksum.h"
#include "redwing/base/log.h"

namespace redwing {

LogFolder::LogFolder(Files& files, std::string parent, Bytes folder_name, std::string log_name)
    : files_(files),
      parent_(std::move(parent)),
      path_(concat({parent_, "/", folder_name})),
      log_name_(std::move(log_name)) {}

std::optional<Manifest> LogFolder::read_manifest() const {
  if (!files_.exists(manifest_path())) return std::nullopt;
  return Manifest::parse(manifest_path(), files_.map(manifest_path())->bytes());
}

void LogFolder::replace_manifest(const Manifest& manifest) const {
  const std::unique_ptr<File> draft = files_.create(draft_path());
  draft->write(0, manifest.text());
  draft->sync();
  sync();
  // A power cut must not bring back a dump that this manifest no longer knows.
  files_.sync_folder(parent_);
  files_.rename(draft_path(), manifest_path());
}

uint64_t LogFolder::prepare() const {
  if (!files_.exists(manifest_path())) {
    files_.make_folder(path_);
    // The draft shows that the files to come are unfinished, until it becomes the manifest.
    files_.create(draft_path());
    sync();
  }
  uint64_t last = 0;
  for (const auto& [name, sequence] : log_files()) last = std::max(last, sequence);
  return last + 1;
}

bool LogFolder::lacks_manifest() const {
  return files_.exists(path_) && !files_.exists(manifest_path()) && !files_.exists(draft_path()) &&
         !log_files().empty();
}

void LogFolder::remove_unlisted(const Manifest& manifest) const {
  std::map<std::string, uint64_t> unlisted = log_files();
  for (const Manifest::Item& item : manifest.items()) unlisted.erase(item.name);
  for (const auto& [name, sequence] : unlisted) files_.remove(path_of(name));
}

std::map<std::string, uint64_t> LogFolder::log_files() const {
  std::map<std::string, uint64_t> found;
  for (const std::string& name : files_.list(path_)) {
    if (!name.starts_with(log_name_ + ".")) continue;
    const Bytes rest = Bytes(name).substr(log_name_.size() + 1);
    const Bytes number = rest.substr(0, rest.find('.'));
    const Bytes suffix = rest.substr(number.size());
    const std::optional<uint64_t> sequence = parse_unsigned(number);
    if (sequence && (suffix == ".base.rdb" || suffix == ".base.aof" || suffix == ".incr.aof")) found[name] = *sequence;
  }
  return found;
}

void DataFolder::claim(const std::string& name) {
  std::unique_ptr<FileLock>& lock = locks_[path_of(name)];
  if (!lock) lock = files->lock(path(), name);
  if (!lock) throw FileError(concat({"another server is using ", path_of(name), "; give each its own --dir"}));
}

std::string DataFolder::unused_path(const std::string& path, Bytes suffix) const {
  for (int number = 1;; ++number) {
    std::string candidate = concat({path, suffix, number});
    if (!files->exists(candidate)) return candidate;
  }
}

void DataFolder::set_aside(const std::string& from) const {
  const std::string to = unused_path(from, ".aside-");
  files->rename(from, to);
  files->sync_folder(path());
  log::warning({from, " is kept aside as ", to});
}

std::string dump_id(Files& files, const std::string& path) {
  const std::unique_ptr<MappedFile> file = files.map(path);
  const Bytes bytes = file->bytes();
  const uint64_t stated = bytes.size() >= 8 ? load<uint64_t>(bytes.data() + bytes.size() - 8) : 0;
  return concat({bytes.size(), ":", stated != 0 ? stated : crc64(bytes)});
}

}  // namespace redwing
