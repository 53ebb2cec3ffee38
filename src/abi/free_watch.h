// Detaches arrays that the program frees, so that the next array at that address is not mistaken
// for them.
#pragma once

namespace fftlift::abi {

// Points each loaded object's imports of free, delete, realloc and munmap at fftlift's own, which
// end in the real ones. Only a program that attaches an array pays for that. The caller is
// shielded.
void watch_frees();
// The same, if the program can attach arrays. At load, this comes before it has taken the address
// of free, as for a smart pointer.
void watch_frees_if_needed();

}  // namespace fftlift::abi
