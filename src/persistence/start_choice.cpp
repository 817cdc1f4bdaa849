#include "redwing/persistence/start_choice.h"

namespace redwing {
namespace {

using Source = StartChoice::Source;

[[noreturn]] void refuse(Pieces message) { throw std::runtime_error(concat(message)); }

class Chooser {
 public:
  Chooser(const DataFolder& folder, const PersistenceOptions& options)
      : files_(*folder.files), log_(folder.log()), dump_path_(folder.dump_path()), wants_log_(options.wants_log) {
    choice_.manifest = log_.read_manifest();
    if (files_.exists(dump_path_)) choice_.dump_id = dump_id(files_, dump_path_);
    if (choice_.manifest) {
      log_path_ = log_.path();
    } else if (files_.exists(folder.path_of(options.log_name))) {
      log_path_ = folder.path_of(options.log_name);
    } else if (log_.lacks_manifest()) {
      refuse({log_.path(), " holds the files of a log, but ", log_.manifest_path(),
              " is missing. Restore it, or move the folder away to start without that log"});
    }
  }

  StartChoice choose(bool log_setting_is_stated) {
    if (log_path_.empty()) {
      choice_.source = has_dump() ? Source::dump : Source::nothing;
    } else if (!choice_.manifest || choice_.manifest->state == Manifest::State::written_by_redis) {
      choose_in_folder_of_redis(log_setting_is_stated);
    } else {
      choice_.source = choose_in_own_folder(*choice_.manifest);
    }
    return std::move(choice_);
  }

 private:
  bool has_dump() const { return !choice_.dump_id.empty(); }

  void choose_in_folder_of_redis(bool log_setting_is_stated) {
    if (!has_dump() && !wants_log_) refuse_to_ignore_log();
    if (has_dump() && !log_setting_is_stated) {
      refuse({"Both the dump ", dump_path_, " and the log ", log_path_,
              " hold data, and either may be newer. Start with ",
              "--appendonly yes to load the log, or --appendonly no to load the dump. The other will be kept aside"});
    }
    choice_.source = !wants_log_ ? Source::dump : choice_.manifest ? Source::log : Source::lone_log;
    if (has_dump()) choice_.aside.push_back(wants_log_ ? dump_path_ : log_path_);
    if (!wants_log_) choice_.manifest.reset();
  }

  Source choose_in_own_folder(const Manifest& manifest) const {
    const bool is_off = manifest.state == Manifest::State::off;
    const Manifest::Dump* dump = manifest.find_dump(choice_.dump_id);
    if (has_dump() && dump == nullptr) {
      if (is_off) return Source::dump;
      refuse({"The dump ", dump_path_, " was not written beside the log ", log_path_,
              ", so either may be the one that you want. To load the dump, move ", log_path_,
              " away. To load the log, move ", dump_path_, " away"});
    }
    if (wants_log_) return Source::log;
    if (dump != nullptr && dump->position == end_of(manifest)) return Source::dump;
    if (!is_off) refuse_to_ignore_log();
    return Source::log;
  }

  std::string end_of(const Manifest& manifest) const {
    const Manifest::Item last = manifest.items().back();
    return log_position(last.sequence, files_.map(log_.path_of(last.name))->bytes().size());
  }

  [[noreturn]] void refuse_to_ignore_log() const {
    refuse({"The settings turn the log off, but ", log_path_,
            has_dump() ? " is newer than the dump " + dump_path_ : " holds data and there is no " + dump_path_,
            ". To load the log, start with --appendonly yes; CONFIG SET appendonly no then turns it off safely. ",
            "To start without it, move ", log_path_, " away"});
  }

  Files& files_;
  LogFolder log_;
  std::string dump_path_;
  // Empty if there is no log.
  std::string log_path_;
  bool wants_log_;
  StartChoice choice_;
};

}  // namespace

StartChoice choose_start(const DataFolder& folder, const PersistenceOptions& options, bool log_setting_is_stated) {
  return Chooser(folder, options).choose(log_setting_is_stated);
}

}  // namespace redwing
