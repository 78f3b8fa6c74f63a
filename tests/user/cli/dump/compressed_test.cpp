#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"

namespace weir::test {
namespace {

struct Compressor {
    const char* name;
    size_t checksum_from_end;  ///< Where a byte of its check of the whole stream is.
};
constexpr Compressor compressors[] = {{"gzip", 6}, {"zstd", 2}, {"xz", 10}, {"lz4", 2}, {"bzip2", 3}};

/// `in` is a little more than a chunk.
struct Packed : Scratch {
    explicit Packed(const Compressor& compressor, const std::string& content = pcap_of(generated_frames(500)))
        : plain(content), pack(fmt::format("{} -1", compressor.name)) {
        write("in", plain);
        write("packed", run(pack + " <in").out);
    }

    void expect_plain(const std::string& script) const {
        const Finished finished = run(script);
        expect_equal(finished.status, 0, fmt::format("the status of {}, after {}", script, finished.err));
        expect(finished.out == plain, "the plain file from " + script);
    }

    std::string plain;
    std::string pack;
};

void check_reading(const Compressor& compressor) {
    const Packed packed(compressor);
    packed.expect_plain("weir dump -r packed -w -");
    packed.expect_plain("dd if=packed bs=509 status=none | weir dump -r - -w -");
    packed.expect_plain(fmt::format(
        "(head -c 3 in | {0}; {0} </dev/null; tail -c +4 in | {0}; head -c 512 /dev/zero) | weir dump -r - -w -",
        packed.pack));

    const Blocks b;
    Packed(compressor, b.section() + b.interface() + b.packet(0, 1, "frame")).expect_plain("weir dump -r packed -w -");
}

void check_failing(const Compressor& compressor) {
    const Packed packed(compressor);
    const std::string whole = packed.read("packed");
    const auto failure_of = [&](const std::string& bytes) {
        packed.write("bad", bytes);
        const Finished finished = packed.run("weir dump -r bad -w -");
        expect_equal(finished.status, 1, "the status");
        expect(packed.plain.starts_with(finished.out), "only packets of the file");
        return finished;
    };

    const Finished cut = failure_of(whole.substr(0, whole.size() * 9 / 10));
    expect_contains(cut.err, fmt::format("truncated: the {} data stops short", compressor.name));
    const std::string theirs = packed.run(fmt::format("{} -dc <bad | weir dump -r - -w -", compressor.name)).out;
    expect(cut.out.size() >= theirs.size(), "every packet that the program recovers");

    std::string flipped = whole;
    flipped[whole.size() - compressor.checksum_from_end] ^= 1;
    expect_contains(failure_of(flipped).err, fmt::format("damaged {} data", compressor.name));

    const Finished followed = failure_of(whole + "junk");
    expect_contains(followed.err, fmt::format("offset {}: damaged: something else follows", whole.size()));
    expect(followed.out == packed.plain, "every packet");
}

void check_streaming(const Compressor& compressor) {
    // The pipe stays open until the packets have come out.
    Packed(compressor, pcap_of(generated_frames(3))).expect_plain(R"(
        mkfifo pipe
        weir dump -r pipe -w out &
        exec 3>pipe
        cat packed >&3
        until cmp -s in out; do sleep 0.01; done
        kill -INT $!
        wait $! && cat out)");
}

const Suite packed_reading("dump compressed: reading", [] {
    Cases cases = rows(compressors, check_reading);
    cases.push_back({"zstd's other frames", [] {
                         const Packed packed(compressors[1]);
                         packed.expect_plain("pzstd -q <in | weir dump -r - -w -");
                         packed.expect_plain("cat in | zstd --long=28 | weir dump -r - -w -");
                     }});
    cases.push_back({"a version of pcap that libpcap reads", [] {
                         Packed packed(compressors[0], pcap_of(generated_frames(9), {.minor_version = 2}));
                         packed.plain = pcap_of(generated_frames(9));
                         packed.expect_plain("weir dump -r packed -w -");
                     }});
    return cases;
});
const Suite packed_failing("dump compressed: damage", [] { return rows(compressors, check_failing); });
const Suite packed_streaming("dump compressed: a quiet pipe", [] { return rows(compressors, check_streaming); });

}  // namespace
}  // namespace weir::test
