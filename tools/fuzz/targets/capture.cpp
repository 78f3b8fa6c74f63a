// A capture gives the same packets as a plain file and through a decompressor, and so does a pcapng copy of it.
#include <zstd.h>

#include <algorithm>

#include "tools/fuzz/target.hpp"
#include "user/capture/capture_set.hpp"
#include "user/capture/capture_writer.hpp"
#include "user/capture/codecs.hpp"
#include "user/capture/pcap_format.hpp"
#include "user/capture/pcapng_format.hpp"

namespace weir::fuzz {
namespace {

/// Each packet's length and bytes.
using PacketsRead = std::vector<std::pair<uint32_t, Octets>>;

class PacketCollector final : public Sink {
public:
    explicit PacketCollector(PacketsRead& packets) : packets_(packets) {}

    void take(std::span<const Record> records) override {
        for (const Record& record : records) {
            packets_.emplace_back(record.length, Octets(record.bytes.begin(), record.bytes.end()));
            require(record.number == packets_.size(), "a packet has the wrong number");
        }
    }
    void flush() override {}
    void close() override {}

private:
    PacketsRead& packets_;
};

struct CaptureReading {
    bool is_sound = false;
    PacketsRead packets;

    /// Merges the files, and copies them to `copy` if there is one.
    explicit CaptureReading(const std::vector<std::string>& paths, const MemoryFile* copy = nullptr,
                            FileFormat format = FileFormat::pcapng) {
        is_sound = accepts([&] {
            const Stop never;
            CaptureSet captures(paths, never, [](const std::string&, const CaptureContents&) {});
            Delivery delivery;
            delivery.add(std::make_unique<PacketCollector>(packets));
            if (copy) delivery.add(open_writer(format, Output(copy->path()), captures.contents(), Precision::nano));
            captures.scan(delivery, require_printable);
            delivery.close();
        });
    }

    bool operator==(const CaptureReading&) const = default;
};

Octets with_zstd(Bytes input) {
    Octets packed(ZSTD_compressBound(input.size()));
    packed.resize(ZSTD_compress(packed.data(), packed.size(), input.data(), input.size(), 1));
    return packed;
}

bool run_capture(Bytes input) {
    if (Compression::of(input)) return false;  // That would fuzz the libraries, not weir.
    const MemoryFile plain(input), packed(with_zstd(input));
    const CaptureReading reading({plain.path()});
    require(CaptureReading({packed.path()}) == reading, "a file and a stream differ");

    // Merged with this, a big-endian file has its blocks turned round.
    const FileHeader header{.link_type = 1};
    const MemoryFile no_packets({reinterpret_cast<const uint8_t*>(&header), sizeof header});
    for (const auto& paths : {std::vector{plain.path()}, {plain.path(), no_packets.path()}}) {
        for (const FileFormat format : {FileFormat::pcapng, FileFormat::pcap}) {
            const MemoryFile copy;
            const CaptureReading copying(paths, &copy, format);
            if (copying.is_sound)  // A writer may refuse a packet, but not change one.
                require(copying == reading && CaptureReading({copy.path()}) == reading, "a copy has other packets");
        }
    }
    return reading.is_sound;
}

Octets some_words(Random& random, size_t count) {
    Octets bytes(4 * count);
    fill_awkwardly(bytes, random);
    return bytes;
}

uint16_t some_link_type(Random& random) { return one_of<uint16_t>(random, {1, 1, 1, 0, 101, 113, 231, 239, 276}); }

Octets generate_block(Random& random, pcapng::BlockType type, pcapng::Order order, uint32_t interfaces) {
    pcapng::BlockBuilder block(type, order);
    const auto word = [&] { return static_cast<uint32_t>(awkward_number(random)); };
    const auto interface = static_cast<uint32_t>(random.below(std::max(interfaces, 1U)));
    const auto size = static_cast<uint32_t>(random.below(70));
    const auto add_data = [&] {
        for (size_t added = 0; added < size; added += 4) block.add(word());
    };
    switch (type) {
    case pcapng::section_block:
        block.add(pcapng::byte_order_magic).add(uint16_t{1}).add(uint16_t{0}).add(uint64_t{0});
        break;
    case pcapng::interface_block:
        block.add(some_link_type(random)).add(uint16_t{0}).add(word());
        block.add({pcapng::option::time_resolution, Octets{one_of<uint8_t>(random, {0, 6, 9, 19, 0x80, 0xbf})}});
        block.add({pcapng::option::time_offset, some_words(random, 2)});
        break;
    case pcapng::old_packet_block:
    case pcapng::packet_block:
        type == pcapng::packet_block ? block.add(interface)
                                     : block.add(static_cast<uint16_t>(interface)).add(uint16_t{0});
        block.add(word()).add(word()).add(size).add(word());
        add_data();
        break;
    case pcapng::simple_packet_block:
        block.add(size);
        add_data();
        break;
    case pcapng::statistics_block: block.add(interface).add(word()).add(word()); break;
    case pcapng::secrets_block:
        block.add(word()).add(size);
        add_data();
        break;
    case pcapng::names_block: break;
    }
    while (random.percent(40))
        block.add({one_of<uint16_t>(random, {1, 2, 4, 7, 8, 2988}), some_words(random, random.below(4))});
    return block.finish();
}

Octets generate_pcapng(Random& random) {
    using enum pcapng::BlockType;
    Octets file;
    do {
        const pcapng::Order order{random.percent(40)};
        uint32_t interfaces = 0;
        for (auto type = section_block; interfaces == 0 || random.percent(90);) {
            const Octets block = generate_block(random, type, order, interfaces);
            file.insert(file.end(), block.begin(), block.end());
            interfaces += type == interface_block;
            type = interfaces == 0
                       ? interface_block
                       : one_of(random, {packet_block, packet_block, packet_block, interface_block, names_block,
                                         old_packet_block, simple_packet_block, statistics_block, secrets_block});
        }
    } while (random.percent(30));
    return file;
}

Octets generate_pcap(Random& random) {
    const pcapng::Order order{random.percent(30)};
    Octets file;
    const auto add = [&](auto... words) {
        ((file.resize(file.size() + sizeof words), order.put(&file[file.size() - sizeof words], words)), ...);
    };
    add(one_of(random, {micro_magic, nano_magic}), uint16_t{2}, one_of<uint16_t>(random, {4, 4, 4, 3}), uint64_t{0},
        one_of(random, {0U, 20U, 65535U}), uint32_t{some_link_type(random)});
    while (random.percent(85)) {
        const Octets packet = some_words(random, random.below(16));
        add(awkward_number(random), static_cast<uint32_t>(packet.size()), uint32_t{64});
        file.insert(file.end(), packet.begin(), packet.end());
    }
    return file;
}

Octets generate_capture(Random& random) { return random.percent(75) ? generate_pcapng(random) : generate_pcap(random); }

const Target capture_target("capture", run_capture, {generate_capture, 8192});

}  // namespace
}  // namespace weir::fuzz
