#include <boost/test/unit_test.hpp>
#include <map>

#include "core/notation.h"
#include "planner/group_work.h"

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(distributed_schedule)

BOOST_AUTO_TEST_CASE(what_stays_on_fftw) {
  for (const char* text :
       {"c2c:4096,mpi=2", "transpose:8x8,mpi=2", "c2c:1x8x8,mpi=2", "c2c:8x8,mpi=2,blocks=3/0",
        "r2c:8x8,mpi=2,transposed-in", "c2r:8x8,mpi=2,blocks=4/5"})
    BOOST_TEST(why_not_distributed(parse_problem(text)) != nullptr, text);
  BOOST_TEST(why_not_distributed(parse_problem("c2r:8x8,mpi=2,blocks=4/5,transposed-in")) ==
             nullptr);
}

// Each rank holds 16 GiB, and sends each other rank 4 GiB.
BOOST_AUTO_TEST_CASE(slabs_past_32_bits_cross_in_small_messages_that_match) {
  constexpr Index ranks = 4;
  const DistributedSchedule schedule(parse_problem("c2c:2048x2048x1024,mpi=4,transposed-out"),
                                     each_rank_alone(ranks));
  std::map<std::pair<Index, Index>, std::array<std::vector<Index>, 2>> sizes;  // sent and received
  Bytes furthest;
  for (Index rank = 0; rank < ranks; ++rank) {
    const Exchange exchange = make_exchange(schedule, 1, rank);
    for (const Piece& piece : exchange.sends) {
      sizes[{rank, piece.peer}][0].push_back((piece.width * piece.rows).count);
      furthest =
          std::max(furthest, piece.from.offset + piece.from.pitch * (piece.rows - 1) + piece.width);
    }
    for (const Piece& piece : exchange.receives)
      sizes[{piece.peer, rank}][1].push_back((piece.width * piece.rows).count);
  }
  BOOST_TEST((furthest == 16_GiB && sizes.size() == 12));
  for (const auto& [pair, messages] : sizes) {
    BOOST_TEST(
        (messages[0] == messages[1] && std::ranges::max(messages[0]) <= largest_message.count));
    BOOST_TEST(std::ranges::fold_left(messages[0], Index{}, std::plus{}) == (4_GiB).count);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
