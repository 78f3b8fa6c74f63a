#include "tools/fleet/havoc.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir::fleet {

using std::chrono::milliseconds;

Havoc::Tally Havoc::wreak(const std::function<bool()>& is_done) {
    using Strike = void (Havoc::*)();
    // A cluster takes some seconds to choose new leaders, so more deaths of brokers would only stop everything.
    constexpr std::pair<Strike, uint32_t> percentages[] = {
        {&Havoc::fill_disk, 14}, {&Havoc::kill_host, 60}, {&Havoc::cut_link, 20}, {&Havoc::kill_broker, 6}};
    std::vector<Strike> choices;
    for (const auto& [strike, percent] : percentages) choices.insert(choices.end(), percent, strike);

    for (size_t round = 0; round < std::size(percentages) || !is_done(); ++round) {
        mend_until(Clock::now() + milliseconds(random_.between(50, 900)));
        (this->*(round < std::size(percentages) ? percentages[round].first : random_.pick(choices)))();
    }
    while (!faults_.empty()) mend_until(faults_.front().end);
    return tally_;
}

void Havoc::kill_host() {
    const std::string& host = random_.pick(sites).host;
    if (suffers(host)) return;
    await_activity(host);
    ground_.kill_host(host);
    ++tally_.hosts_killed;
    // Most come straight back, and some stay away for longer than a hasty agent's patience.
    last(host, 0, random_.percent(25) ? 5000 : 300, [this, host] { ground_.restart_host(host); });
}

void Havoc::kill_broker() {
    process::Broker& broker = ground_.broker(random_.below(Ground::broker_count));
    if (!broker.is_running()) return;
    broker.kill();
    ++tally_.brokers_killed;
    last(broker.address(), 100, 3000, [&broker] { broker.start(); });
}

void Havoc::cut_link() {
    const size_t party = random_.below(Ground::party_count);
    const std::string link = fmt::format("link {}", party);
    if (suffers(link)) return;
    const auto on_each_wire = [this, party](void (Relay::*action)()) {
        for (size_t broker = 0; broker < Ground::broker_count; ++broker) (ground_.link(party, broker).*action)();
    };
    on_each_wire(&Relay::cut);
    ++tally_.links_cut;
    last(link, 300, 4000, [on_each_wire] { on_each_wire(&Relay::mend); });
}

void Havoc::fill_disk() {
    // Even a short run is to fill a disk that is in use, and every journey starts at the first host.
    const std::string& host = (tally_.disks_filled == 0 ? sites.front() : random_.pick(sites)).host;
    if (suffers(host)) return;
    await_activity(host);
    ground_.fill_disk(host);
    ++tally_.disks_filled;
    last(host, 1000, 4000, [this, host, dies = random_.percent(30)] {
        if (dies) ground_.kill_host(host);
        ground_.free_disk(host);
        if (dies) ground_.restart_host(host);
        tally_.hosts_killed += dies;
    });
}

bool Havoc::suffers(const std::string& victim) const { return std::ranges::count(faults_, victim, &Fault::victim); }

/// A host is idle nearly all the time, and a fault then would prove little.
void Havoc::await_activity(const std::string& host) {
    const std::filesystem::path log = ground_.deployment().file(host + ".log");
    const uintmax_t size = file_size(log);
    for (const auto limit = Clock::now() + milliseconds(700); file_size(log) == size && Clock::now() < limit;)
        mend_until(Clock::now() + milliseconds(1));
    std::this_thread::sleep_for(std::chrono::microseconds(random_.skewed_below(60'000)));
}

void Havoc::last(std::string victim, uint32_t least_ms, uint32_t most_ms, std::function<void()> mend) {
    faults_.push_back(
        {std::move(victim), Clock::now() + milliseconds(random_.between(least_ms, most_ms)), std::move(mend)});
    faults_.sort([](const Fault& one, const Fault& other) { return one.end < other.end; });
}

void Havoc::mend_until(Clock::time_point time) {
    for (; !faults_.empty() && faults_.front().end <= time; faults_.pop_front()) {
        std::this_thread::sleep_until(faults_.front().end);
        faults_.front().mend();
    }
    std::this_thread::sleep_until(time);
}

}  // namespace weir::fleet
