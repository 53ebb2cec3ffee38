#pragma once

namespace fftlift {

// True if the program is inside dlopen or dlclose and stays there, as in a library's constructor.
// It then holds the dynamic loader's lock, which CUDA's calls may need on any thread, so they could
// wait for ever. If it is another thread, this first waits a moment for it, once.
bool is_loader_busy();
// The same for other threads only. The lock is recursive, so its owner may call the loader.
bool is_loader_busy_elsewhere();
// The same for this thread only, and false until one of the others has been asked.
bool is_known_inside_loader();

}  // namespace fftlift
