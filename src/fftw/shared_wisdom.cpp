#include "fftw/shared_wisdom.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "fftw/client.h"
#include "process/forks.h"

namespace fftlift::fftw {

// Texts are only added, each whole before it is the newest, so no process waits for another.
struct SharedWisdom {
  pid_t parent;  // whose later children inherit its wisdom anyway
  std::atomic<std::size_t> used;
  std::atomic<const char*> newest;
  std::array<char, (16_MiB).size()> texts;
};

void open_shared_wisdom(const Library& library) {
  if (library.instance.shared_wisdom != nullptr) return;
  void* pages = mmap(nullptr, sizeof(SharedWisdom), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  static_cast<SharedWisdom*>(pages)->parent = process_id();
  library.instance.shared_wisdom = static_cast<SharedWisdom*>(pages);
}

void import_shared_wisdom(const Library& library) {
  const SharedWisdom* shared = library.instance.shared_wisdom;
  if (const char* text = shared->newest)
    Client(library).call(library.precision, "import_wisdom_from_string", text);
}

void export_shared_wisdom(const Library& library) {
  SharedWisdom& shared = *library.instance.shared_wisdom;
  if (shared.parent == process_id()) return;
  auto* print =
      reinterpret_cast<char* (*)()>(library.find(function_named("export_wisdom_to_string")));
  const std::unique_ptr<char, decltype(&std::free)> text(print(), std::free);
  const std::size_t size = text ? std::strlen(text.get()) + 1 : 0;
  const std::size_t first = shared.used.fetch_add(size);
  if (size == 0 || first + size > shared.texts.size()) return;
  shared.newest = static_cast<char*>(std::memcpy(&shared.texts[first], text.get(), size));
}

}  // namespace fftlift::fftw
