#include "tests/vm/jit/packets.hpp"

#include <pcap.h>
#include <sys/mman.h>

#include <algorithm>

#include "tools/traffic/traffic.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

constexpr size_t page = 4096;

}  // namespace

GuardedPackets::GuardedPackets(size_t count, bool padded)
    : pages_(static_cast<uint8_t*>(mmap(nullptr, 2 * page * count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      padded_(padded) {
    if (pages_ == MAP_FAILED) throw system_error("mmap");
    traffic::Generator generator({.seed = count, .flows = 200, .hosts = 12, .snap_length = page, .short_percent = 20});
    for (uint8_t* room = pages_; data_.size() < count; room += 2 * page) {
        const Record record = generator.next();
        if (mprotect(room, page, PROT_READ | PROT_WRITE) != 0) throw system_error("mprotect");
        std::fill_n(room, page, 0x06);
        uint8_t* const start = room + page - std::max<size_t>(record.bytes.size(), padded ? Batch::header_window : 0);
        std::ranges::copy(record.bytes, start);
        // The generator makes few IPv4 options, and they take another way through the lanes.
        if (data_.size() % 16 == 0 && record.bytes.size() > 14 && start[14] == 0x45)
            start[14] = 0x40 | data_.size() / 16 % 16;
        data_.push_back(start);
        captured_.push_back(record.bytes.size());
        length_.push_back(record.length);
    }
}

GuardedPackets::~GuardedPackets() { munmap(pages_, 2 * page * data_.size()); }

Oracle libpcap_running(const classic::Filter& filter) {
    // Some compiled filters, such as "geneve or udp", read scratch words that libpcap leaves as they were on its stack.
    std::vector<bpf_insn> code;
    code.reserve(BPF_MEMWORDS + filter.size());
    for (uint32_t word = 0; word < BPF_MEMWORDS; ++word) code.push_back({BPF_ST, 0, 0, word});
    for (const auto& in : filter)
        code.push_back({in.code, static_cast<u_char>(in.jt), static_cast<u_char>(in.jf), in.k});
    return
        [code](const Packet& packet) { return bpf_filter(code.data(), packet.data, packet.length, packet.captured); };
}

bool expect_verdicts(const Verified& program, EngineKind kind, const Oracle& oracle, std::string_view what) {
    // Neither is a whole number of lanes, and the first is more than the engine takes at once.
    static const GuardedPackets sets[] = {{333, true}, {101, false}};
    const Engine engine(program, kind);
    bool varied = false;
    for (const GuardedPackets& packets : sets) {
        const Batch batch = packets.batch();
        std::vector<uint32_t> verdicts(batch.count, 0xbadbad);
        engine.run(batch, verdicts.data());
        for (size_t i = 0; i < batch.count; ++i) {
            if (const uint32_t expected = oracle(batch[i]); verdicts[i] != expected)
                fail_test(fmt::format("packet {} of {} gets {:#x} but should get {:#x}, from:\n{}", i, batch.count,
                                      verdicts[i], expected, what));
            varied |= verdicts[i] != verdicts[0];
        }
    }
    return varied;
}

}  // namespace weir::test
