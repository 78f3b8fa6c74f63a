#include "tools/fuzz/generate/packets.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "tools/traffic/traffic.hpp"
#include "vm/base/error.hpp"
#include "vm/program/hook.hpp"
#include "vm/runtime/frame.hpp"

namespace weir::fuzz {

RandomFrame::RandomFrame(Random& random) {
    const bool is_huge = random.below(500) == 0;
    const uint32_t least = is_huge ? max_direct_bytes - 2 : ether::header_size;
    bytes.resize(least + (random.percent(50) ? random.below(12) : random.between(12, 80)));
    fill_awkwardly(std::span(bytes).first(std::min<size_t>(bytes.size(), 128)), random);
    length = bytes.size() + (random.percent(90) ? 0 : random.below(1500));
    if (bytes.size() == ether::header_size || random.percent(70)) return;
    const uint16_t type = one_of(random, {ether::ipv4, ether::ipv6, ether::customer_tag});
    store(&bytes[ether::type_offset], type);
    bytes[ether::header_size] = type == ether::ipv6 ? 0x60 : 0x45;
}

GuardedPages::GuardedPages(size_t count)
    : mapped_((2 * count + 1) * size),
      start_(static_cast<uint8_t*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (start_ == MAP_FAILED) throw system_error("mmap");
    for (size_t page = 0; page < count; ++page)
        if (mprotect((*this)[page].data(), size, PROT_READ | PROT_WRITE) != 0) throw system_error("mprotect");
}

GuardedPages::~GuardedPages() { munmap(start_, mapped_); }

GuardedPackets::GuardedPackets(size_t count, bool padded)
    : pages_(count), padded_(padded), data_(count), captured_(count), length_(count) {
    traffic::Generator generator(
        {.seed = count, .flows = 200, .hosts = 12, .snap_length = GuardedPages::size, .short_percent = 20});
    for (size_t i = 0; i < count; ++i) {
        const Record record = generator.next();
        Octets bytes(record.bytes.begin(), record.bytes.end());
        // The generator makes few IPv4 options, and they take another way through the lanes.
        if (i % 16 == 0 && bytes.size() > 14 && bytes[14] == 0x45) bytes[14] = 0x40 | i / 16 % 16;
        replace(i, {bytes.data(), static_cast<uint32_t>(bytes.size()), record.length});
    }
}

void GuardedPackets::replace(size_t index, const Packet& packet) {
    const uint32_t captured = std::min<uint32_t>(packet.captured, GuardedPages::size);
    const std::span place = pages_[index].last(std::max(captured, padded_ ? Batch::header_window : 0));
    std::fill(std::copy_n(packet.data, captured, place.begin()), place.end(), 0x06);
    data_[index] = place.data();
    captured_[index] = captured;
    length_[index] = packet.length;
}

}  // namespace weir::fuzz
