#include "user/capture/pcapng_format.hpp"

#include <algorithm>

#include "user/capture/origin.hpp"

namespace weir::pcapng {
namespace {

void reverse_each(std::span<uint8_t> bytes, size_t width) {
    for (; bytes.size() >= width; bytes = bytes.subspan(width)) std::ranges::reverse(bytes.first(width));
}

/// How wide the numbers are in an option that consists of them, or 1 for text and addresses.
size_t number_width(uint32_t type, uint16_t code) {
    switch (type) {
    case interface_block: return code == 10 ? 4 : code == 8 || code == 14 || code == 16 || code == 17 ? 8 : 1;
    case old_packet_block:
    case packet_block: return code == 2 || code == 6 ? 4 : code == 4 || code == 5 ? 8 : 1;
    case statistics_block: return code == 2 || code == 3 ? 4 : code >= 4 && code <= 8 ? 8 : 1;
    default: return 1;
    }
}

void reverse_value(std::span<uint8_t> value, uint32_t type, uint16_t code) {
    const bool starts_with_owner = code == 2988 || code == 2989 || code == 19372 || code == 19373;
    const bool is_linux_verdict = type == packet_block && code == 7 && value.size() == 9 && value[0] != 0;
    if (starts_with_owner && value.size() >= 4) return reverse_each(value.first(4), 4);
    if (is_linux_verdict) return reverse_each(value.subspan(1), 8);
    reverse_each(value, number_width(type, code));
}

/// It goes past end marks, because a block of names has two lists.
void reverse_options(std::span<uint8_t> options, uint32_t type, Order order) {
    while (options.size() >= option::header_size) {
        const auto code = order.get<uint16_t>(options.data());
        const auto size = order.get<uint16_t>(&options[2]);
        reverse_each(options.first(option::header_size), 2);
        options = options.subspan(option::header_size);
        if (padded(size) > options.size()) return;
        reverse_value(options.first(size), type, code);
        options = options.subspan(padded(size));
    }
}

/// Where the numbers at a block's start end, and where its options start.
std::pair<size_t, size_t> parts_of(Bytes block, Order order) {
    switch (order.get(block.data())) {
    case interface_block: return {at::interface_options, at::interface_options};
    case old_packet_block:
    case packet_block: return {at::packet, at::packet + padded(order.get(&block[at::captured]))};
    case simple_packet_block: return {at::simple_packet, block.size()};
    case statistics_block: return {at::statistics_options, at::statistics_options};
    case secrets_block: return {at::secrets, at::secrets + padded(order.get(&block[at::secrets_size]))};
    default: return {at::body, at::body};
    }
}

}  // namespace

std::vector<Option> options_of(Bytes block, size_t offset, Order order) {
    std::vector<Option> options;
    for (Bytes rest = block.first(block.size() - trailer_size).subspan(offset); !rest.empty();) {
        const auto code = order.get<uint16_t>(rest.data());
        const auto size = order.get<uint16_t>(&rest[2]);
        if (code == option::end) break;
        if (option::header_size + size > rest.size()) throw Damage("damaged: an option goes past the end of its block");
        options.push_back({code, rest.subspan(option::header_size, size)});
        rest = rest.subspan(option::header_size + padded(size));
    }
    return options;
}

void reverse_order(std::span<uint8_t> block, Order order) {
    const uint32_t type = order.get(block.data());
    const auto [numbers_end, options_start] = parts_of(block, order);
    reverse_each(block.first(numbers_end), 4);
    if (type == interface_block || type == old_packet_block)  // Their first word is two halves, which stay in place.
        store(&block[at::body], std::rotl(load<uint32_t>(&block[at::body]), 16));
    const std::span<uint8_t> inner = block.first(block.size() - trailer_size);
    if (options_start < inner.size()) reverse_options(inner.subspan(options_start), type, order);
    reverse_each(block.last(trailer_size), 4);
}

void BlockBuilder::add(Option option) {
    add(option.code).add(static_cast<uint16_t>(option.value.size()));
    bytes_.insert(bytes_.end(), option.value.begin(), option.value.end());
    bytes_.resize(padded(bytes_.size()));
}

std::vector<uint8_t> BlockBuilder::finish() {
    add(Option{option::end});
    const auto size = static_cast<uint32_t>(bytes_.size() + trailer_size);
    add(size);
    order_.put(&bytes_[at::size], size);
    return std::move(bytes_);
}

}  // namespace weir::pcapng
