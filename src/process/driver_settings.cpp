#include "process/driver_settings.h"

#include <cstdlib>

#include "process/objects.h"

namespace fftlift {
namespace {

thread_local bool wants_one_queue = false;

const char* getenv_for_driver(const char* name) {
  const char* value = std::getenv(name);
  const bool is_ours = wants_one_queue && name == std::string_view("CUDA_DEVICE_MAX_CONNECTIONS");
  return value == nullptr && is_ours ? "1" : value;
}

}  // namespace

OneWorkQueue::OneWorkQueue() {
  for_each_object([](const LoadedObject& object) {
    if (object.soname() != "libcuda.so.1" && !object.is_backend()) return;
    object.for_each_import([&](const LoadedObject::Import& import) {
      if (import.name == "getenv")
        object.bind({{{import.slot, reinterpret_cast<void*>(getenv_for_driver)}}});
    });
  });
  wants_one_queue = true;
}

OneWorkQueue::~OneWorkQueue() { wants_one_queue = false; }

}  // namespace fftlift
