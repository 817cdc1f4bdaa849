#include "redwing/persistence/snapshot_file.h"

#include "redwing/base/checksum.h"

namespace redwing {
namespace {

constexpr uint64_t kSyncStepBytes = uint64_t{4} << 20;

std::shared_ptr<Buffer> take(Buffer& block) {
  auto taken = std::make_shared<Buffer>();
  taken->reserve(block.size() + block.size() / 8);
  taken->swap(block);
  return taken;
}

}  // namespace

void SnapshotFile::State::write(Bytes bytes) {
  checksum = crc64(bytes, checksum);
  file->write(size, bytes);
  size += bytes.size();
  if (size - sync_started_size < kSyncStepBytes) return;
  file->start_sync(sync_started_size, size - sync_started_size);
  sync_started_size = size;
}

SnapshotFile::SnapshotFile(Files& files, Worker& worker, std::string path)
    : worker_(worker), state_(new State{files, std::move(path)}) {
  submit([](State& state) { state.file = state.files.create(state.path); });
}

void SnapshotFile::submit(std::function<void(State&)> step) {
  worker_.wait_for_backlog(kMaxBlocks);
  // Only a job with a completion wakes the keyspace thread.
  const Worker::Done wake = [](const std::string& /*error*/) {};
  worker_.submit(
      [state = state_, step = std::move(step)] {
        try {
          if (!state->has_failed) step(*state);
        } catch (const std::runtime_error& error) {
          state->error = error.what();
          state->has_failed = true;
        }
      },
      worker_.backlog() + 1 >= kCongestedBlocks / 2 ? wake : nullptr);
}

void SnapshotFile::append(Buffer& block) {
  submit([block = take(block)](State& state) { state.write(block->bytes()); });
}

SnapshotFile::Extent SnapshotFile::spill(Buffer& block) {
  const Extent extent = {spill_size_, block.size()};
  spill_size_ += extent.size;
  ++spilled_blocks_;
  submit([block = take(block), extent](State& state) {
    if (!state.spill) {
      state.spill = state.files.create(state.path + ".spill");
      state.files.remove(state.path + ".spill");
    }
    state.spill->write(extent.offset, block->bytes());
  });
  return extent;
}

void SnapshotFile::append_spilled(const std::vector<Extent>& extents) {
  submit([extents](State& state) {
    Buffer block;
    for (const Extent& extent : extents) {
      if (state.has_failed) return;
      char* bytes = block.reserve(extent.size);
      state.spill->read(extent.offset, bytes, extent.size);
      state.write({bytes, extent.size});
    }
  });
  spilled_blocks_ -= extents.size();
  if (spilled_blocks_ == 0) spill_size_ = 0;
}

void SnapshotFile::cancel() { state_->has_failed = true; }

void SnapshotFile::finish(Worker::Job install, Worker::Done done) {
  submit([install = std::move(install)](State& state) {
    const uint64_t checksum = state.checksum;
    state.write({reinterpret_cast<const char*>(&checksum), sizeof checksum});
    state.file->sync();
    if (install) install();
    state.path.clear();
  });
  worker_.submit(
      [state = state_] {
        state->file.reset();
        state->spill.reset();
        if (state->path.empty()) return;
        attempt([&] { state->files.remove(state->path); });
        throw std::runtime_error(state->error.empty() ? std::string(kCancelled) : state->error);
      },
      std::move(done));
}

}  // namespace redwing
