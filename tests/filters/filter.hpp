// A program of filters/, as `make filters` built it.
#pragma once

#include <linux/bpf.h>

#include <map>

#include "tests/filters/frames.hpp"
#include "user/object/object.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test::filters {

constexpr uint32_t xdp_pass = XDP_PASS;
constexpr uint32_t xdp_drop = XDP_DROP;

/// A map's contents, or what a test worked out that they should be: some numbers for each key's text.
using Counts = std::map<std::string, std::array<uint64_t, 2>>;
void expect_counts(const Counts& actual, const Counts& expected);

template <class Value>
Bytes bytes_in(const Value& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

/// Runs each frame on the JIT and on the interpreter, with separate maps, and fails the test if they differ.
class Filter {
public:
    explicit Filter(const std::string& name, std::vector<std::string> settings = {});
    Filter(const Filter&) = delete;
    Filter& operator=(const Filter&) = delete;

    /// Returns the verdict.
    uint32_t run(const Frame& frame, uint64_t time_ns = 0);
    /// Of the last run.
    const Frame& output() const { return output_; }
    uint64_t instructions() const { return instructions_; }
    uint64_t max_instructions() const;

    void set(std::string_view map, Bytes key, Bytes value);
    /// The first two 64-bit words of each value, or its only one.
    Counts counts(std::string_view map, std::string (*key_text)(Bytes)) const;
    /// The program's one writable global.
    uint64_t global() const;
    const std::vector<Frame>& events() const;

private:
    struct Machine {
        std::shared_ptr<MapStore> maps;
        std::optional<Instance> instance;
        std::vector<Frame> events;
    };

    void start(Machine& machine, const Verified& program, RunOptions options);

    Object object_;
    Machine compiled_;
    Machine interpreted_;
    Frame output_;
    uint64_t instructions_ = 0;
};

std::string flow_key(Bytes key);
std::string address_key(Bytes key);

/// Whole frames from the traffic generator, with few enough flows that many of them start and finish.
const std::vector<Frame>& generated_traffic();

}  // namespace weir::test::filters
