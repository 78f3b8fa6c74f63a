#include "tools/traffic/traffic.hpp"

#include <fmt/core.h>

#include "tools/traffic/capture_file.hpp"
#include "vm/base/error.hpp"

namespace weir::traffic {
namespace {

constexpr uint64_t million = 1'000'000;
constexpr uint64_t start_of_2024 = 1'704'067'200;

void check_range(std::string_view option, uint32_t value, uint32_t least, uint32_t most) {
    if (value < least || value > most)
        throw Error(option, fmt::format("{} is out of range", value), fmt::format("choose {} to {}", least, most));
}

}  // namespace

Generator::Generator(const Options& options)
    : options_(options), random_(options.seed), microseconds_(start_of_2024 * million) {
    check_range("flows", options.flows, 1, 10 * million);
    check_range("hosts", options.hosts, Options::min_hosts, Options::max_hosts);
    check_range("snap length", options.snap_length, 1, Options::max_snap_length);
    check_range("short percent", options.short_percent, 0, 100);
    flows_.reserve(options.flows);
    while (flows_.size() < options.flows) flows_.emplace_back(options.hosts, options.mix, random_).join_midway(random_);
}

Record Generator::next() {
    microseconds_ += random_.between(1, 20);
    Flow& flow = flows_[random_.below(flows_.size())];
    if (flow.finished()) flow = Flow(options_.hosts, options_.mix, random_);
    flow.write_next(frame_, segment_, microseconds_ / 1000, random_);

    uint32_t length = frame_.size();
    uint32_t captured = length;
    if (random_.percent(options_.short_percent)) {
        captured = random_.below(std::min(length, 100U));
        if (random_.percent(50)) length = captured;
    }
    return {uint32_t(microseconds_ / million), uint32_t(microseconds_ % million), length,
            frame_.view().first(std::min(captured, options_.snap_length))};
}

void write_capture(const std::string& path, uint64_t packets, const Options& options) {
    Generator generator(options);
    CaptureFile file(path, options.snap_length);
    for (uint64_t i = 0; i < packets; ++i) file.add(generator.next());
    file.flush();
}

}  // namespace weir::traffic
