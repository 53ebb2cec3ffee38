// Moves tiles up, has them computed, and moves them down, with all three overlapped.
#pragma once

#include "transfer/copy_threads.h"
#include "transfer/pipeline.h"
#include "transfer/staging_pool.h"

namespace fftlift {

// Owns the staging memory and the copy threads. Any number of threads may run pipelines at once.
class PipelineRunner {
 public:
  PipelineRunner(Backend& backend, int threads, const std::vector<int>& nodes)
      : staging_(backend), spans_nodes_(nodes.size() > 1), copy_threads_(threads, nodes) {}

  // Nothing is in flight once this has returned or thrown.
  void run(const Pipeline& pipeline);

  [[nodiscard]] CopyThreads& copy_threads() { return copy_threads_; }
  [[nodiscard]] StagingPool& staging() { return staging_; }
  // For copies that are made without a pipeline.
  void count_traffic(Bytes bytes) { traffic_ += bytes.count; }
  [[nodiscard]] Bytes traffic() const { return {traffic_}; }

 private:
  StagingPool staging_;
  bool spans_nodes_;
  CopyThreads copy_threads_;
  std::atomic<Index> traffic_{0};
};

}  // namespace fftlift
