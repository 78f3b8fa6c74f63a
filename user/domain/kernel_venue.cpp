#include "user/domain/kernel_venue.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <future>

#include "user/attach/kernel_objects.hpp"
#include "user/attach/live_maps.hpp"
#include "user/attach/program_sets.hpp"
#include "user/attach/session.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

class AttachedGuest final : public Guest {
public:
    AttachedGuest(const ProgramSet& programs, const AttachOptions& options, const VenueOptions& venue)
        : warn_(venue.warn),
          attachment_(programs, options),
          session_(attachment_, {}, venue.audience,
                   venue.on_output ? std::bind_front(venue.on_output, options.name) : Session::Print()),
          ending_(std::async(std::launch::async, [this] { return session_.wait(stop_); })) {}
    ~AttachedGuest() override { stop_.request(); }

    Account account() const override {
        return *LiveMaps(attachment_.description(), attachment_.maps(), {}).accounts()->bill;
    }
    bool has_left() const override { return ending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

    Report finish() override {
        stop_.request();
        ending_.get();
        if (const uint64_t lost = session_.lost_events())
            warn_(fmt::format("{}: there was no room for {}", attachment_.lease().name_text(),
                              counted(lost, "event", "events")));
        return session_.finish();
    }

private:
    Warn warn_;
    Attachment attachment_;
    Session session_;
    Stop stop_;
    std::shared_future<Attachment::State> ending_;  ///< Last, since ending it waits for the thread.
};

}  // namespace

void KernelVenue::install(SharedMap& map) {
    map.in_kernel =
        std::make_shared<KernelMaps>(map.contents->specs(), *map.contents, MapOptions{.types = map.types.get()});
}

/// An update through bpf() would write the whole account, and lose what was spent meanwhile.
std::shared_ptr<Account> KernelVenue::account_in(const SharedMap& pool) {
    void* const memory =
        mmap(nullptr, sizeof(Account), PROT_READ | PROT_WRITE, MAP_SHARED, pool.in_kernel->descriptors().front(), 0);
    if (memory == MAP_FAILED) throw system_error("mapping a pool");
    return {static_cast<Account*>(memory), [](Account* account) { munmap(account, sizeof *account); }};
}

std::unique_ptr<Guest> KernelVenue::start(const std::string& domain, const Resident& resident,
                                          std::shared_ptr<MapStore> contents, const Loans& loans) {
    if (resident.place.hook == &cgroup_hook)
        throw Error("domain " + domain, "its program is for a cgroup, and domains are attached to an interface");
    AttachOptions options{.place = resident.place, .name = domain, .pins = pins_};
    options.place.target = device_;
    options.existing_map = [&](const MapSpec& spec) {
        const auto loan = loans.find(spec.name);
        return loan == loans.end() ? Descriptor() : attach::duplicate(loan->second->in_kernel->descriptors().front());
    };
    return std::make_unique<AttachedGuest>(
        programs_from(resident.file, {resident.entries, resident.clearance, std::move(contents)}), options, options_);
}

}  // namespace weir
