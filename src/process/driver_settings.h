// Settings for the CUDA driver that neither the program nor its children can see.
#pragma once

namespace fftlift {

// A context has eight work queues unless CUDA_DEVICE_MAX_CONNECTIONS says otherwise, and making and
// freeing them is much of CUDA's start and exit. Copies have queues of their own, so one is enough.
// While this lives, the driver's own getenv calls on this thread find that, if the user has not set
// the variable. The plug-in must be loaded already.
class OneWorkQueue {
 public:
  OneWorkQueue();
  OneWorkQueue(const OneWorkQueue&) = delete;
  OneWorkQueue& operator=(const OneWorkQueue&) = delete;
  ~OneWorkQueue();
};

}  // namespace fftlift
