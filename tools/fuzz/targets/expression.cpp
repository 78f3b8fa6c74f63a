// An expression, and after a null byte the list that each `@` in it names. Whatever parses must compile to verified
// code for files and hooks, or be refused for a reason that is the expression's, and the engines must agree on it.
#include <fmt/core.h>
#include <nss.h>
#include <pcap/dlt.h>

#include "tools/fuzz/generate/filters.hpp"
#include "tools/fuzz/target.hpp"
#include "tools/traffic/shapes.hpp"
#include "user/filter/expression.hpp"
#include "vm/base/error.hpp"

namespace weir::fuzz {
namespace {

std::string random_list_line(Random& random) {
    const uint32_t host = random.below(12);
    const std::string entry =
        one_of(random, {fmt::format("192.0.2.{}", host), fmt::format("192.0.2.{}/30", host & ~3U),
                        fmt::format("2001:db8::{:X}", host), fmt::format("2001:db8:{}::/48", host)});
    return entry + one_of(random, {"\n", "\r\n", " # seen\n", "\n\n"});
}

Octets random_expression_and_list(Random& random) {
    std::string text = random_expression(random);
    if (random.percent(60)) return octets_of(text);
    text += one_of(random, {" or host @", " and not src net @", " or (vlan 1 and vlan and ip6 dst host @)"});
    text += '\0';
    for (uint32_t left = random.below(30); left > 0; --left) text += random_list_line(random);
    return octets_of(text);
}

struct ShapedBatch {
    ShapedBatch() {
        Random random(1);
        for (std::string& frame : frames) {
            frame = frame_of(traffic::random_shape(random, 10, 10));
            lengths.push_back(frame.size());
            captured.push_back(random.percent(80) ? frame.size() : random.below(frame.size()));
            data.push_back(bytes_of(frame).data());
        }
    }

    std::vector<uint32_t> verdicts_of(const FileFilter& filter) const {
        std::vector<uint32_t> verdicts(frames.size());
        filter.run({data.data(), captured.data(), lengths.data(), frames.size()}, verdicts.data());
        return verdicts;
    }

    std::vector<std::string> frames{64};
    std::vector<const uint8_t*> data;
    std::vector<uint32_t> captured, lengths;
};

/// Whether it compiled. The verifier's refusal would be the generator's fault.
bool compiles(const std::function<void()>& compile) {
    return accepts([&] {
        try {
            compile();
        } catch (const Error& error) {
            require(!std::string_view(error.what()).starts_with("filter instruction"), error.what());
            throw;
        }
    });
}

void check_expression_on_link(const std::string& text, int link_type) {
    static const ShapedBatch batch;
    std::vector<uint32_t> reference;
    for (const EngineKind kind : engine_kinds) {
        if (!cpu_supports(kind)) continue;
        const auto filter = Expression(text, {.engine = kind}).for_file({link_type}, 65'535);
        if (reference.empty()) reference = batch.verdicts_of(*filter);
        require(batch.verdicts_of(*filter) == reference, fmt::format("{} differs from the interpreter", name_of(kind)));
    }
}

bool run_expression(Bytes input) {
    // No input may reach a name server, or name a file of this machine.
    for (const char* database : {"hosts", "networks", "ethers"}) __nss_configure_lookup(database, "files");
    const std::string_view whole = text_of(input), written = whole.substr(0, whole.find('\0'));
    const MemoryFile list(input.subspan(std::min(written.size() + 1, input.size())));
    std::string text;
    for (const char c : written) text += c == '@' ? fmt::format(" @{} ", list.path()) : std::string(1, c);

    std::optional<Expression> expression;
    if (!accepts([&] { expression.emplace(text); })) return false;
    Random random(input.size());
    compiles([&] { expression->for_hook(*random.pick(packet_hooks), {1, 0, 2}); });
    compiles([&] { expression->for_socket({one_of(random, {DLT_EN10MB, DLT_LINUX_SLL2})}, 96, Direction::in); });
    const int link_type = one_of(random, {DLT_EN10MB, DLT_EN10MB, DLT_EN10MB, DLT_LINUX_SLL, DLT_RAW, DLT_IEEE802_11});
    return compiles([&] {
        check_expression_on_link(text, link_type);
        if (!random.percent(5)) return;
        const std::string frame = frame_of(traffic::random_shape(random, 2, 2));
        require_printable(
            expression->for_file({link_type}, 65'535)->explain({.length = 200, .bytes = bytes_of(frame)}));
    });
}

const Target expression_target("expression", run_expression,
                               {.generate = random_expression_and_list, .max_size = 2048});

}  // namespace
}  // namespace weir::fuzz
