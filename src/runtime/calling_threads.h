// The program's threads that are inside an execute of a large plan just now.
#pragma once

namespace fftlift {

// Returns how many there are, this one included. The caller is shielded.
int enter_execute();
// Returns the most that there were at its entry or are now, or 1 if it had not entered.
// A thread that is cancelled, or jumps out, counts until its end or its next execute.
int leave_execute();

}  // namespace fftlift
