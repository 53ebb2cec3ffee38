#include "distributed/exchange.h"

#include <cstring>

#include "process/threads.h"

namespace fftlift::distributed {
namespace {

void start_copy(Stream* stream, const Copy& copy) {
  if (stream != nullptr) return stream->copy(copy);
  for (Index row = 0; row < copy.rows; ++row)
    std::memcpy(copy.to + copy.to_pitch * row, copy.from + copy.from_pitch * row,
                copy.width.size());
}

// One direction's messages, each of which takes two steps through a slot. A send is copied down
// and then sent. A receive arrives and is then copied up.
class MessageQueue {
 public:
  MessageQueue(const std::vector<Piece>& pieces, bool sends, const ExchangeMemory& memory,
               Communicator& ranks, FirstFailure& failure)
      : pieces_(pieces),
        sends_(sends),
        memory_(memory),
        ranks_(ranks),
        failure_(failure),
        stream_(sends ? memory.down : memory.up),
        depth_(memory.staging.size() * slots_in_block / 2) {}

  [[nodiscard]] bool is_done() const { return done_ == pieces_.size(); }

  // False if nothing has changed.
  bool advance() {
    const std::size_t before = started_ + passed_ + done_;
    if (started_ < pieces_.size() && started_ - done_ < depth_) start(started_++, sends_);
    if (passed_ < started_ && has_ended(passed_, sends_)) start(passed_++, !sends_);
    if (done_ < passed_ && has_ended(done_, !sends_)) ++done_;
    return started_ + passed_ + done_ != before;
  }

 private:
  static constexpr auto slots_in_block =
      static_cast<std::size_t>(staging_block_size / largest_message);

  [[nodiscard]] std::size_t slot_of(std::size_t message) const {
    return message % depth_ + (sends_ ? 0 : depth_);
  }

  void start(std::size_t message, bool is_copy) {
    const auto& [peer, width, rows, from, to] = pieces_[message];
    const std::size_t slot = slot_of(message);
    std::byte* data = memory_.staging[slot / slots_in_block]->pages.data() +
                      largest_message * static_cast<Index>(slot % slots_in_block);
    const std::span bytes(data, (width * rows).size());
    if (!is_copy)
      return sends_ ? ranks_.send(slot, peer, bytes) : ranks_.receive(slot, peer, bytes);
    failure_.attempt([&] {
      start_copy(stream_,
                 sends_ ? Copy{data, memory_.own_from + from.offset, width, rows, width, from.pitch}
                        : Copy{memory_.to + to.offset, data, width, rows, to.pitch, width});
      if (stream_ != nullptr) marks_[slot] = stream_->mark();
    });
  }

  bool has_ended(std::size_t message, bool is_copy) {
    if (!is_copy) return ranks_.is_done(slot_of(message));
    bool has_ended = true;
    if (stream_ != nullptr)
      failure_.attempt([&] { has_ended = stream_->has_reached(marks_[slot_of(message)]); });
    return has_ended;
  }

  const std::vector<Piece>& pieces_;
  bool sends_;
  const ExchangeMemory& memory_;
  Communicator& ranks_;
  FirstFailure& failure_;
  Stream* stream_;
  std::size_t depth_;
  std::array<Stream::Mark, Communicator::slots> marks_{};
  std::size_t started_ = 0;  // messages that have begun their first step
  std::size_t passed_ = 0;   // and their second
  std::size_t done_ = 0;
};

}  // namespace

void run_exchange(const Exchange& exchange, const ExchangeMemory& memory, Communicator& ranks,
                  FirstFailure& failure) {
  failure.attempt([&] {
    for (const auto& [group, width, rows, from, to] : exchange.copies) {
      start_copy(memory.within, {memory.to + to.offset, memory.from(group) + from.offset, width,
                                 rows, to.pitch, from.pitch});
    }
  });
  MessageQueue sends(exchange.sends, true, memory, ranks, failure);
  MessageQueue receives(exchange.receives, false, memory, ranks, failure);
  while (!sends.is_done() || !receives.is_done()) {
    wait_until([&] {
      const bool has_received = receives.advance();
      return sends.advance() || has_received;
    });
  }
}

}  // namespace fftlift::distributed
