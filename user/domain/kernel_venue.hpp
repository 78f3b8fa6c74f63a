#pragma once

#include <filesystem>

#include "user/domain/venue.hpp"

namespace weir {

/// Attaches each program to one interface, under its domain's name. A thread of its own reads its events.
class KernelVenue final : public Venue {
public:
    KernelVenue(std::string device, std::filesystem::path pins, VenueOptions options)
        : device_(std::move(device)), pins_(std::move(pins)), options_(std::move(options)) {}

    void install(SharedMap& map) override;
    std::shared_ptr<Account> account_in(const SharedMap& pool) override;
    std::unique_ptr<Guest> start(const std::string& domain, const Resident& resident,
                                 std::shared_ptr<MapStore> contents, const Loans& loans) override;

private:
    std::string device_;
    std::filesystem::path pins_;
    VenueOptions options_;
};

}  // namespace weir
