// A trip as one list of small tasks. Each depends only on earlier ones, so threads that take them
// in order cannot deadlock.
#pragma once

#include "engine/mover.h"

namespace fftlift {

struct Task {
  enum class Type : std::uint8_t {
    upload,    // a chunk, through a slot
    touch,     // makes the pages that a chunk will be downloaded to
    launch,    // a tile's direct uploads, its work, and its direct downloads
    download,  // a chunk, through a slot
  };

  Type type = Type::launch;
  std::size_t tile = 0;
  const Move* move = nullptr;
  Bytes first{};  // in the dense image
  Bytes bytes{};
};

struct Chunking {
  Bytes smallest;
  Bytes largest;
  int threads = 1;
};

std::vector<Task> list_tasks(const Trip& trip, const Chunking& chunking);

}  // namespace fftlift
