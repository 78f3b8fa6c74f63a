#include "user/host/visit/premises.hpp"

#include <sys/eventfd.h>

#include "user/hook/kernel_map.hpp"
#include "user/host/visit/visitor.hpp"
#include "user/policy/permissions.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

constexpr uint64_t max_verdict_size = 1 << 20;

template <class Result, class... Parameters>
std::function<Result(Parameters...)> as_hosts_own(const std::function<Result(Parameters...)>& service) {
    return
        [&service](Parameters... arguments) { return visiting::on_hosts_side([&] { return service(arguments...); }); };
}

}  // namespace

Recall::Recall() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw system_error("eventfd");
}

void Recall::request(Reason reason) {
    Reason none = Reason::none;
    if (reason != none && reason_.compare_exchange_strong(none, reason)) eventfd_write(event_.get(), 1);
}

unsigned cpus_here() { return possible_cpus(); }

struct Premises::Parts : visiting::Facilities {};

Premises::Premises() : parts_(std::make_unique<Parts>()) {}
Premises::~Premises() = default;

std::optional<std::string> Premises::screen(Bytes bundle) {
    const visiting::Worker worker(parts_->zygote.spawn(), max_verdict_size);
    try {
        const std::optional<std::string> flaw = worker.ask(visiting::Screen{{bundle.begin(), bundle.end()}});
        return flaw ? std::optional(visiting::tamed(*flaw)) : std::nullopt;
    } catch (const Error& error) {
        return error.what();
    }
}

VisitResult Premises::visit(const VisitOrder& order, const VisitServices& services, const Recall& recall) try {
    const VisitServices own{as_hosts_own(services.save), as_hosts_own(services.read_cabinet),
                            as_hosts_own(services.send_message), as_hosts_own(services.take_messages)};
    return visiting::Visitor(*parts_, order, own, recall).run();
} catch (const visiting::HostFault& fault) {
    std::rethrow_exception(fault.cause);
}

uint64_t Premises::memory_of(const agent::Bundle& bundle) {
    return weir::memory_of(agent::read_code(bundle.cargo, bundle.charter.body).maps(), cpus_here());
}

}  // namespace weir::host
