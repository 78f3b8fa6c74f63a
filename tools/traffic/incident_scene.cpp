#include "tools/traffic/incident_scene.hpp"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "tools/traffic/capture_file.hpp"
#include "tools/traffic/incidents.hpp"

namespace weir::traffic {

void Scene::clear() {
    payload.clear();
    hop_limit.reset();
}

Host Scene::one_of(uint32_t count) {
    Random identity(seed_ << 32 | random.below(count));
    Host host{.mac = {0x02, 0xff, 0, 0, 0, 1}};
    store(&host.ipv4[0], static_cast<uint32_t>(identity.next()));
    host.ipv4[0] = identity.between(11, 171);
    store(&host.ipv6[0], identity.next());
    store(&host.ipv6[8], identity.next());
    host.ipv6[0] = identity.between(0x24, 0x2c);
    return host;
}

void Scene::udp(const Path& path, uint16_t source_port, uint16_t destination_port) {
    segment_.clear().u16(source_port).u16(destination_port).u16(8 + payload.size()).u16(0);
    send(path, IPPROTO_UDP);
}

void Scene::tcp(const Path& path, const TcpHeader& header) {
    const bool is_syn = header.flags & TH_SYN;
    const uint16_t words = !header.has_options ? 5 : is_syn ? 10 : 8;
    segment_.clear().u16(header.source_port).u16(header.destination_port).u32(random.next());
    segment_.u32(header.flags & TH_ACK ? random.next() : 0).u16(words << 12 | header.flags).u16(header.window).u32(0);
    // The segment size and selective acknowledgements, or else padding; timestamps; and the window's scale.
    if (header.has_options)
        (is_syn ? segment_.u32(0x020405b4).u16(0x0402) : segment_.u16(0x0101)).u16(0x080a).noise(8, random);
    if (header.has_options && is_syn) segment_.u32(0x01030307);
    send(path, IPPROTO_TCP);
}

void Scene::icmp(const Path& path, uint8_t type, uint8_t code) {
    segment_.clear().u8(type).u8(code).u16(0).noise(4, random);
    send(path, path.ipv6 ? uint8_t{IPPROTO_ICMPV6} : uint8_t{IPPROTO_ICMP});
}

void Scene::ip(const Path& path, uint8_t protocol, std::optional<Fragment> fragment) {
    write_ip_frame(frame, path, {protocol, static_cast<uint16_t>(random.next()), payload.view(), fragment});
    set_hop_limit();
}

void Scene::send(const Path& path, uint8_t protocol) {
    set_checksum(segment_.bytes(payload.view()), path, protocol);
    std::swap(segment_, payload);
    ip(path, protocol);
}

void Scene::replay(Bytes finished) {
    frame.clear().bytes(finished);
    set_hop_limit();
}

void Scene::set_hop_limit() {
    const auto word_at = [&](size_t offset) { return load_big_endian<uint16_t>(&frame.view()[offset]); };
    const size_t start = word_at(12) == ETHERTYPE_VLAN ? 18 : 14;
    const uint16_t type = word_at(start - 2);
    if (type != ETHERTYPE_IP && type != ETHERTYPE_IPV6) return;
    constexpr uint8_t initial_limits[] = {64, 64, 64, 128, 128, 255};
    Random sender(load<uint32_t>(&frame.view()[start + (type == ETHERTYPE_IP ? 12 : 20)]));
    const uint8_t initial = sender.pick(initial_limits), limit = hop_limit.value_or(initial - sender.below(24));
    if (type == ETHERTYPE_IPV6) return frame.set_u16(start + 6, (word_at(start + 6) & 0xff00) | limit);

    const uint16_t before = word_at(start + 8), after = limit << 8 | (before & 0xff);
    uint32_t total = (word_at(start + 10) ^ 0xffff) + (before ^ 0xffff) + after;  // RFC 1624.
    while (total >> 16) total = (total & 0xffff) + (total >> 16);
    frame.set_u16(start + 8, after);
    frame.set_u16(start + 10, ~total);
}

std::vector<uint32_t> write_incident(const IncidentKind& kind, const IncidentOptions& options,
                                     const std::filesystem::path& folder) {
    Generator background({.seed = options.seed, .flows = options.packets / 30 + 1});
    Scene scene(options.seed);
    CaptureFile mixed(folder / "mixed.pcap", options.snap_length);
    CaptureFile wanted(folder / "wanted.pcap", options.snap_length);
    CaptureFile unwanted(folder / "unwanted.pcap", options.snap_length);
    std::vector<uint32_t> numbers;
    Record usual = background.next();
    for (uint32_t number = 1; number <= options.packets; ++number) {
        const bool has_started = uint64_t{number} * 100 > uint64_t{options.packets} * options.start_percent;
        const bool is_culprit = has_started && scene.random.percent(options.percent);
        scene.clear();
        scene.step = numbers.size();
        if (is_culprit) {
            kind.write_culprit(scene);
            numbers.push_back(number);
        } else if (scene.random.percent(options.near_miss_percent)) {
            kind.write_near_miss(scene);
        } else {
            usual = background.next();
            scene.replay(usual.bytes);
        }
        const Record record{usual.seconds, usual.fraction, static_cast<uint32_t>(scene.frame.size()),
                            scene.frame.view()};
        mixed.add(record);
        (is_culprit ? wanted : unwanted).add(record);
    }
    for (CaptureFile* file : {&mixed, &wanted, &unwanted}) file->flush();
    return numbers;
}

}  // namespace weir::traffic
