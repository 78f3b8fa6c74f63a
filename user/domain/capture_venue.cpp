#include "user/domain/capture_venue.hpp"

#include <pcap/dlt.h>

#include "user/object/pipeline.hpp"
#include "vm/base/error.hpp"

namespace weir {

class CaptureVenue::Runner final : public Guest {
public:
    Runner(CaptureVenue& venue, std::string domain, const Resident& resident, std::shared_ptr<MapStore> maps)
        : venue_(venue),
          domain_(std::move(domain)),
          hook_(*resident.place.hook),
          maps_(std::move(maps)),
          run_(resident.file, resident.clearance, maps_, Frames({DLT_EN10MB, Precision::nano}), plan()) {
        venue_.runners_.push_back(this);
    }
    ~Runner() override { std::erase(venue_.runners_, this); }

    Account account() const override { return load<Account>(maps_->named(Ledger::name)->values()); }

    Report finish() override {
        std::erase(venue_.runners_, this);
        run_.close();
        return run_.finish();
    }

    /// Leaves `packet` as the program did, and returns whether it goes on. A packet socket gets only a copy.
    bool take(Record& packet) try {
        run_.take({&packet, 1});
        if (hook_.bit == at_socket) return true;
        packet.bytes = result_.frame;
        packet.length = result_.length;
        return passes_on(hook_, result_.verdict);
    } catch (const Error& error) {
        throw Error("domain " + domain_, error.what());
    }

private:
    RunPlan plan() {
        const VenueOptions& options = venue_.options_;
        RunPlan plan{.engine = fastest_engine(), .keeps_output = !options.on_output, .audience = options.audience};
        if (options.on_output) plan.on_output = std::bind_front(options.on_output, domain_);
        plan.on_result = [this](const Instance::Result& result) { result_ = result; };
        return plan;
    }

    CaptureVenue& venue_;
    std::string domain_;
    const Hook& hook_;
    std::shared_ptr<MapStore> maps_;
    Run run_;
    Instance::Result result_;
};

std::shared_ptr<Account> CaptureVenue::account_in(const SharedMap& pool) {
    return {pool.contents, reinterpret_cast<Account*>(pool.contents->at(0)->values())};
}

std::unique_ptr<Guest> CaptureVenue::start(const std::string& domain, const Resident& resident,
                                           std::shared_ptr<MapStore> contents, const Loans&) {
    return std::make_unique<Runner>(*this, domain, resident, std::move(contents));
}

void CaptureVenue::take(std::span<const Record> records) {
    constexpr uint64_t second = 1'000'000'000;
    const Batch frames = frames_.convert(records);
    for (size_t i = 0; i < frames.count; ++i) {
        const uint64_t time = frames_.times_ns()[i];
        Record packet{static_cast<uint32_t>(time / second),
                      static_cast<uint32_t>(time % second),
                      frames.length[i],
                      {frames.data[i], frames.captured[i]}};
        for (Runner* runner : runners_)
            if (!runner->take(packet)) break;
    }
}

}  // namespace weir
