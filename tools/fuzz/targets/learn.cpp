// Any list of numbers over any packets is refused or learnt from, and the counts are those of the whole packets.
#include "user/learn/learn.hpp"

#include <fmt/core.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "tools/fuzz/target.hpp"
#include "tools/traffic/shapes.hpp"
#include "user/filter/expression.hpp"
#include "user/learn/packet_numbers.hpp"

namespace weir::fuzz {
namespace {

/// The input is pieces, each after a byte with its size: the lists for --like and --unlike, and then frames.
bool run_learn(Bytes input) {
    std::vector<Bytes> pieces;
    for (; !input.empty() && input[0] < input.size(); input = input.subspan(1 + input[0]))
        pieces.push_back(input.subspan(1, input[0]));
    if (pieces.size() < 3) return false;
    constexpr Link link{DLT_EN10MB};
    learn::Packets packets;
    std::vector<Record> records;
    for (const Bytes frame : std::span(pieces).subspan(2))
        packets.add(link, records.emplace_back(Record{.length = static_cast<uint32_t>(frame.size()), .bytes = frame}));

    learn::Indices like, unlike;
    const auto numbers = [&](Bytes list) {
        return learn::Indices(
            learn::PacketNumbers("list", std::string(list.begin(), list.end())).indices(packets.size()));
    };
    if (!accepts([&] { like = numbers(pieces[0]); }) || !accepts([&] { unlike = numbers(pieces[1]); })) return false;
    if (like.empty() || std::ranges::find_first_of(like, unlike) != like.end()) return false;

    const learn::Learnt learnt = learn_from_examples(packets, like, unlike);
    if (learnt.expression.empty()) return true;
    const auto filter = Expression(learnt.expression).for_file(link, max_snap_length);
    const uint64_t selected =
        std::ranges::count_if(records, [&](const Record& record) { return filter->selects(record); });
    require(selected == learnt.all.selected, "the count is not the expression's");
    return true;
}

Octets generate_examples(Random& random) {
    Octets input;
    const auto add = [&](const std::string& piece) {
        input.push_back(std::min<size_t>(piece.size(), UINT8_MAX));
        input.insert(input.end(), piece.begin(), piece.begin() + input.back());
    };
    add(fmt::format("{},3-{}", random.between(1, 2), random.between(3, 4)));
    add(random.percent(50) ? "" : "5");
    for (uint32_t left = random.between(5, 12); left > 0; --left) add(frame_of(traffic::random_shape(random, 9, 9)));
    return input;
}

const Target learn_target("learn", run_learn, {generate_examples});

}  // namespace
}  // namespace weir::fuzz
