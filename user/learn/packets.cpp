#include "user/learn/packets.hpp"

#include <fmt/core.h>
#include <pcap/dlt.h>

#include <algorithm>
#include <random>

#include "user/capture/capture_file.hpp"
#include "user/filter/expression.hpp"
#include "user/filter/protocols.hpp"
#include "user/filter/source.hpp"
#include "vm/base/error.hpp"

namespace weir::learn {
namespace {

constexpr std::string_view narrow_it = "take a part of it with weir dump -c COUNT -w FILE";

class Collector final : public Sink {
public:
    explicit Collector(Packets& packets) : packets_(packets) {}

    void take(std::span<const Record> records) override {
        for (const Record& record : records) packets_.add(record.origin->link, record);
    }
    void flush() override {}
    void close() override {}

private:
    Packets& packets_;
};

/// Enough for the walk over the headers to end where it did on the whole packet, and for every field after them.
size_t bytes_to_keep(Bytes packet, const Layers& layers) {
    constexpr size_t without_network = 256, longest_ip4_header = 60, short_header = 8, tcp_header = 20;
    constexpr size_t next_header_field = 6, tcp_size_field = 12;
    if (layers.network == Layers::no_offset) return without_network;
    if (layers.transport == Layers::no_offset) {
        const size_t next = layers.network + next_header_field;
        const bool may_be_deep = layers.ether_type == ETH_P_IPV6 && next < packet.size() &&
                                 (packet[next] != filter::fragment_header || layers.protocol == Layers::none ||
                                  filter::is_extension(layers.protocol));
        return may_be_deep ? packet.size() : layers.network + longest_ip4_header;
    }
    size_t header = short_header;
    if (layers.protocol == filter::tcp_protocol && layers.transport + tcp_size_field < packet.size())
        header = std::max(tcp_header, size_t{4} * (packet[layers.transport + tcp_size_field] >> 4));
    return layers.transport + header + payload_window;
}

}  // namespace

void Packets::read(const std::string& path) {
    Input input(path);
    const Stop stop;
    CaptureFile file(input, stop);
    Delivery delivery;
    delivery.add(std::make_unique<Collector>(*this));
    const uint32_t first = size();
    file.scan(delivery);
    if (size() == first) throw Error(input.name(), "holds no packets", "give a capture that has some");
    const auto is_known = [&](const Head& head) { return links_[head.link].finder.knows_link(); };
    if (std::none_of(heads_.begin() + first, heads_.end(), is_known))
        throw Error(input.name(),
                    fmt::format("weir cannot find IP headers on link type {}",
                                describe_link_type(links_[heads_[first].link].link.type)),
                    "write the expression by hand, with link[...]");
}

void Packets::add(const Link& link, const Record& record) {
    if (size() == max_packets) throw Error("input", fmt::format("has more than {} packets", max_packets), narrow_it);
    const uint8_t number = number_of(link);
    const Layers layers = links_[number].finder.find(packet_of(record));
    const uint32_t kept = std::min(record.bytes.size(), bytes_to_keep(record.bytes, layers));
    heads_.push_back({keep(record.bytes.first(kept)), kept, record.length, layers, number});
}

uint8_t Packets::number_of(const Link& link) {
    for (size_t i = 0; i < links_.size(); ++i)
        if (links_[i].link.type == link.type && links_[i].link.swapped == link.swapped) return i;
    if (links_.size() == max_links)
        throw Error("input", fmt::format("has more than {} link types", max_links), "it is probably damaged");
    links_.push_back({link, LayerFinder(link)});
    return links_.size() - 1;
}

const uint8_t* Packets::keep(Bytes bytes) {
    constexpr size_t block_size = 1 << 20;
    if (room_.size() < bytes.size() + Batch::header_window) {
        const size_t size = std::max(block_size, bytes.size() + Batch::header_window);
        bytes_ += size;
        if (bytes_ > max_bytes)
            throw Error("input", fmt::format("has over {} GiB of headers", max_bytes >> 30), narrow_it);
        room_ = {blocks_.emplace_back(std::make_unique_for_overwrite<uint8_t[]>(size)).get(), size};
    }
    uint8_t* const copy = room_.data();
    std::ranges::copy(bytes, copy);
    room_ = room_.subspan(bytes.size());
    return copy;
}

bool Packets::are_all_ethernet() const {
    return std::ranges::all_of(
        links_, [](const KnownLink& known) { return !known.finder.knows_link() || known.link.type == DLT_EN10MB; });
}

bool Packets::may_all_have_tags() const {
    return std::ranges::all_of(links_, [](const KnownLink& known) {
        return !known.finder.knows_link() || filter::Source{known.link}.may_have_tags();
    });
}

Marks Packets::select(const std::string& expression) const {
    const Expression parsed(expression);
    std::vector<std::unique_ptr<FileFilter>> filters;
    for (const auto& [link, finder] : links_) {
        try {
            filters.push_back(parsed.for_file(link, max_snap_length));
        } catch (const Error&) {
            if (finder.knows_link()) throw;
            filters.emplace_back();  // Its packets are left out.
        }
    }

    constexpr size_t batch_size = 256;
    std::array<const uint8_t*, batch_size> data{};
    std::array<uint32_t, batch_size> captured{}, length{}, verdicts{};
    Marks selected(size());
    for (size_t first = 0, count = 0; first < size(); first += count) {
        const uint8_t link = heads_[first].link;
        for (count = 0; count < batch_size && first + count < size() && heads_[first + count].link == link; ++count) {
            const Head& head = heads_[first + count];
            data[count] = head.data;
            captured[count] = head.kept;
            length[count] = head.length;
        }
        if (!filters[link]) continue;
        filters[link]->run({data.data(), captured.data(), length.data(), count, true}, verdicts.data());
        for (size_t i = 0; i < count; ++i) selected[first + i] = verdicts[i] != 0;
    }
    return selected;
}

Indices spread_over(const Indices& all, size_t count) {
    if (all.size() <= count) return all;
    std::mt19937 random(all.size());  // The same input always gives the same answer.
    Indices chosen(count);
    for (size_t i = 0; i < count; ++i) {
        const size_t start = i * all.size() / count, end = (i + 1) * all.size() / count;
        chosen[i] = all[start + random() % (end - start)];
    }
    return chosen;
}

}  // namespace weir::learn
