// Small programs in assembly, with their maps, run over frames that are written in hexadecimal.
#pragma once

#include <linux/bpf.h>

#include "tests/support/test.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test {

// A UDP datagram, in parts. The IPv4 checksum is right.
#define ADDRESSES "020000000001 020000000002 "
#define ETHERNET ADDRESSES "0800 "
#define IPV4 "45000073 00004000 4011b861 c0a80001 c0a800c7 "
#define UDP "0035 0036 0008 0000 "
constexpr const char* datagram = ETHERNET IPV4 UDP;

using Octets = std::vector<uint8_t>;

/// Spaces are ignored.
Octets from_hex(std::string_view digits);
std::string hex(Bytes bytes);

template <class Value>
Bytes bytes_in(const Value& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

/// The source starts with the context in r6 as well as r1, and is followed by `exit`. "@name" is a helper's number.
Program rig_program(std::string_view source, const Hook& hook, std::shared_ptr<const Maps> maps);

class Rig {
public:
    /// The programs are named "0", "1" and so on, and the first is the one that runs.
    Rig(EngineKind kind, const Hook& hook, const std::vector<std::string>& sources, Maps specs = {},
        RunOptions options = {});

    /// Returns the verdict, and checks that the caller's bytes were left alone.
    int32_t run(std::string_view frame = datagram, uint64_t time_ns = 0);
    /// The last frame, as the program left it.
    const std::string& output() const { return output_; }
    Map& map(MapIndex index) const { return *maps->at(index); }

    std::shared_ptr<MapStore> maps;
    std::unique_ptr<Instance> instance;

private:
    std::string output_;
};

/// A case that runs `body` on the interpreter, and on the JIT where there is one.
Case on_both(std::string name, std::function<void(EngineKind)> body);

}  // namespace weir::test
