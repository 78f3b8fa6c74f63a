// Where domains' programs run: over a capture or in the kernel, behind one interface.
#pragma once

#include "user/capture/delivery.hpp"
#include "user/domain/residents.hpp"
#include "user/run/report.hpp"

namespace weir {

class KernelMaps;

/// One map that several programs have: a granted one, or a pool.
struct SharedMap {
    std::shared_ptr<MapStore> contents;
    std::shared_ptr<const Types> types;  ///< May be null.
    std::shared_ptr<const KernelMaps> in_kernel;
};

/// By the name that a program has for each.
using Loans = std::map<std::string, const SharedMap*, std::less<>>;

/// A program that is running. Its maps last as long as it does.
class Guest {
public:
    virtual ~Guest() = default;

    /// Its own ledger's.
    virtual Account account() const = 0;
    /// Whether something other than `finish` has stopped it.
    virtual bool has_left() const { return false; }
    /// Stops it. The report borrows from it, and its account can still be read.
    virtual Report finish() = 0;
};

/// What each program is run with.
struct VenueOptions {
    Audience audience;
    /// If set, it gets events and printk's lines as text, from any thread. Otherwise the reports hold them.
    std::function<void(std::string_view domain, std::string_view lines)> on_output;
    Warn warn = [](std::string_view) {};
};

class Venue {
public:
    virtual ~Venue() = default;

    /// Makes the map here, with its contents so far.
    virtual void install(SharedMap&) {}
    /// The account in an installed pool. Running programs may be adding to its `spent`.
    virtual std::shared_ptr<Account> account_in(const SharedMap& pool) = 0;
    /// `contents` has borrowed the loans already. The guest runs after the earlier ones, and borrows the resident and
    /// the venue.
    virtual std::unique_ptr<Guest> start(const std::string& domain, const Resident& resident,
                                         std::shared_ptr<MapStore> contents, const Loans& loans) = 0;
};

}  // namespace weir
