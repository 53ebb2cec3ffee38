#pragma once

namespace fftlift::cuda {

// True once code other than ours that can call CUDA is loaded. Cheap unless more has been loaded.
bool program_links_cuda();

}  // namespace fftlift::cuda
