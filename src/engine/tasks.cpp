#include "engine/tasks.h"

#include <algorithm>

namespace fftlift {
namespace {

// Takes a chunk from each move in turn, so that every GPU's link is busy at once.
std::vector<Task> chunks_of(const std::vector<Move>& moves, Task::Type type, std::size_t tile,
                            const Chunking& chunking) {
  Bytes longest;
  for (const Move& move : moves) {
    if (!move.direct && (type != Task::Type::touch || move.box->outer.empty())) {
      longest = std::max(longest, move.box->bytes());
    }
  }
  std::vector<Task> tasks;
  for (Bytes first, chunk; first < longest; first += chunk) {
    // The link waits for the first chunks to be filled, and the caller for the last to be emptied.
    const Bytes from_edge =
        (type == Task::Type::download ? (longest - first) / 2 : first) * std::ssize(moves);
    chunk = type == Task::Type::touch
                ? chunking.largest
                : std::clamp(round_up(from_edge / chunking.threads, chunking.smallest),
                             chunking.smallest, chunking.largest);
    for (const Move& move : moves) {
      const Bytes left = move.box->bytes() - first;
      if (move.direct || left <= Bytes{}) continue;
      if (type == Task::Type::touch && !move.box->outer.empty()) continue;
      tasks.push_back({type, tile, &move, first, std::min(chunk, left)});
    }
  }
  return tasks;
}

// Spreads each list evenly among the other.
std::vector<Task> interleaved(const std::vector<Task>& a, const std::vector<Task>& b) {
  std::vector<Task> tasks;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const bool from_a = j == b.size() || (i < a.size() && i * b.size() <= j * a.size());
    tasks.push_back(from_a ? a[i++] : b[j++]);
  }
  return tasks;
}

}  // namespace

std::vector<Task> list_tasks(const Trip& trip, const Chunking& chunking) {
  // A task comes well after those that it waits for, so that it seldom has to.
  const auto launch_lag = static_cast<std::size_t>(trip.lanes / 3);
  const auto download_lag = static_cast<std::size_t>(2 * trip.lanes / 3);
  const std::size_t count = trip.tiles.size();
  std::vector<Task> tasks;
  const auto append = [&](const std::vector<Task>& more) {
    tasks.insert(tasks.end(), more.begin(), more.end());
  };
  for (std::size_t step = 0; step < count + download_lag; ++step) {
    std::vector<Task> up;
    std::vector<Task> down;
    if (step < count) {
      up = chunks_of(trip.tiles[step].uploads, Task::Type::upload, step, chunking);
      if (trip.fresh_output) {
        up = interleaved(up,
                         chunks_of(trip.tiles[step].downloads, Task::Type::touch, step, chunking));
      }
    }
    if (step >= download_lag) {
      const std::size_t tile = step - download_lag;
      down = chunks_of(trip.tiles[tile].downloads, Task::Type::download, tile, chunking);
    }
    append(download_lag > 0 ? interleaved(up, down) : up);
    if (step >= launch_lag && step - launch_lag < count) {
      tasks.push_back({Task::Type::launch, step - launch_lag});
    }
    if (download_lag == 0) append(down);
  }
  return tasks;
}

}  // namespace fftlift
