#pragma once

#include "user/domain/venue.hpp"
#include "user/run/run.hpp"

namespace weir {

/// Runs the programs in userland. Each packet meets them all before the next starts, as on one CPU of a kernel, and
/// goes only as far as their verdicts let it.
class CaptureVenue final : public Venue, public Sink {
public:
    CaptureVenue(Link link, VenueOptions options) : frames_(link), options_(std::move(options)) {}

    std::shared_ptr<Account> account_in(const SharedMap& pool) override;
    std::unique_ptr<Guest> start(const std::string& domain, const Resident& resident,
                                 std::shared_ptr<MapStore> contents, const Loans& loans) override;

    /// Their links must have passed `Frames::rebuilds`.
    void take(std::span<const Record> records) override;
    void flush() override {}
    void close() override {}

private:
    class Runner;

    Frames frames_;
    VenueOptions options_;
    std::vector<Runner*> runners_;  ///< Each is here for as long as it runs.
};

}  // namespace weir
