// Faults at seeded moments. The seed fixes the faults and their lengths, and the machine decides what each interrupts.
#pragma once

#include <functional>
#include <list>

#include "tools/fleet/ground.hpp"
#include "tools/traffic/random.hpp"

namespace weir::fleet {

using Clock = std::chrono::steady_clock;

class Havoc {
public:
    struct Tally {
        unsigned hosts_killed = 0, brokers_killed = 0, links_cut = 0, disks_filled = 0;
    };

    Havoc(Ground& ground, uint64_t seed) : ground_(ground), random_(seed) {}

    /// Injects one fault of each kind, and then more until `is_done`. All are mended when it returns.
    Tally wreak(const std::function<bool()>& is_done);

private:
    struct Fault {
        std::string victim;
        Clock::time_point end;
        std::function<void()> mend;
    };

    void kill_host();
    void kill_broker();
    void cut_link();
    void fill_disk();

    bool suffers(const std::string& victim) const;
    void await_activity(const std::string& host);
    void last(std::string victim, uint32_t least_ms, uint32_t most_ms, std::function<void()> mend);
    void mend_until(Clock::time_point time);

    Ground& ground_;
    traffic::Random random_;
    std::list<Fault> faults_;
    Tally tally_;
};

}  // namespace weir::fleet
