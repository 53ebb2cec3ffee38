// Must not compile: scripts/lint checks that Clang's analysis reports both of these.
#include "process/locks.h"

namespace fftlift {

LeafMutex inner;
Mutex<level::resident> outer;
int guarded GUARDED_BY(inner) = 0;

void out_of_order() {
  const LeafLock first(inner);
  const ResidentLock second(outer);
}

void unguarded() { ++guarded; }

}  // namespace fftlift
