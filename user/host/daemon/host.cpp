// One thread listens, one keeps time, and each visit has its own. They take turns at the keeper, and each then seals
// and sends the letters of its own step, so none waits in a queue and the carrier's pace holds memory down.

#include "user/host/daemon/host.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

#include "user/host/custody/keeper.hpp"
#include "user/host/custody/operator.hpp"
#include "user/host/daemon/notice.hpp"
#include "user/host/visit/premises.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

using namespace std::chrono_literals;

/// The longest that an operator's change, or a request to stop, goes unnoticed.
constexpr Duration glance = 200ms;
/// In a row. The process that workers come from cannot be made again once a key has been read.
constexpr unsigned max_failed_screenings = 8;

/// Logs when something stops working and when it works again, and not each failure between.
class Trouble {
public:
    Trouble(std::string what, const LogSink& log) : what_(std::move(what)), log_(log) {}

    bool is_on() const { return is_on_; }

    bool attempt(const std::function<void()>& action) {
        try {
            action();
        } catch (const std::exception& error) {
            if (!is_on_.exchange(true)) log_(log_line({"failing", {}, {{"at", what_}, {"cause", error.what()}}}));
            return false;
        }
        if (is_on_.exchange(false)) log_(log_line({"recovered", {}, {{"at", what_}}}));
        return true;
    }

private:
    std::string what_;
    const LogSink& log_;
    std::atomic<bool> is_on_ = false;
};

class RunningHost {
public:
    RunningHost(const HostSettings& settings, agent::Keys keys, Premises& premises, Stop& stop, const LogSink& log)
        : settings_(settings),
          premises_(premises),
          stop_(stop),
          log_(log),
          keys_(keys.in_use()),
          roster_(agent::read_roster(settings.roster, settings.roster_signer)),
          lock_(lock_store(settings.store_file())),
          store_(settings.store_file(), std::move(keys)),
          keeper_(settings, store_) {
        std::vector<Mailbox> mailboxes;
        for (const agent::SecretKey& key : keys_) mailboxes.push_back(key.public_key());
        if (std::ranges::none_of(mailboxes,
                                 [&](const Mailbox& key) { return roster_->vouches_for({settings.name, key}); }))
            throw Error(settings.roster.string(), "it does not have " + settings.name + " under this host's key",
                        "enrol it: weir-agent roster add " + settings.name + " " + mailboxes[0].text());
        carrier_ = open_carrier(settings.carrier, mailboxes);
    }

    void run() {
        step([&](Time now) { return keeper_.start(roster_, now); });
        post_notice();
        log_(log_line({"ready", {}, {{"name", settings_.name}, {"key", keys_[0].public_key().text()}}}));
        std::jthread listener([&] { listen(); });
        for (Time swept; !stop_.requested(); reap_visits()) {
            if (std::chrono::abs(agent::now() - swept) >= 1min) {
                swept = agent::now();
                try_step([&](Time now) { return keeper_.sweep(now); });
                post_notice();
            }
            follow_roster();
            stop_.wait_for_input(-1, tick());
        }
        listener.join();
        suspend_visits();
        log_(log_line({"stopped"}));
        if (fatal_) throw Error(settings_.name, fatal_.load(), "start the host again");
    }

private:
    struct Visit {
        VisitStart start;
        Recall recall;
        std::atomic<bool> is_over = false;
        std::jthread thread;
    };
    using Move = std::function<Effects(Time)>;

    /// Returns whether the keeper wants an examination.
    bool step(const Move& move) {
        std::unique_lock turn(keeper_mutex_);
        Effects effects = move(agent::now());
        for (VisitStart& start : effects.starts) launch(std::move(start));
        for (const auto& [id, reason] : effects.stops)
            for (Visit& visit : visits_)
                if (visit.start.id == id) visit.recall.request(reason);
        for (const LogEvent& event : effects.events) log_(log_line(event));
        turn.unlock();
        for (const Outgoing& letter : effects.letters) send(letter);
        return effects.wants_examination;
    }

    bool try_step(const Move& move) {
        return storing_.attempt([&] { step(move); });
    }

    /// A visit's outcome waits for room on the disk. If the host stops first, its checkpoint still stands.
    void insist_on(const Move& move) {
        while (!try_step(move) && !stop_.requested()) stop_.wait_for_input(-1, glance);
    }

    void send(const Outgoing& letter) try {
        if (sending_.is_on()) return;
        const Blob sealed = letter.sealed(store_);
        const std::lock_guard turn(carrier_mutex_);
        if (!sending_.is_on()) carrier_->send(letter.to, letter.id, sealed);
    } catch (const std::exception& error) {
        // That tells a dead carrier from one mailbox that cannot be written.
        post_notice();
        log_(log_line({"unsent", {}, {{"to", letter.to.text()}, {"cause", error.what()}}}));
    }

    void post_notice() {
        const std::lock_guard turn(carrier_mutex_);
        const bool is_posted = sending_.attempt([&] {
            const Notice notice = notice_for(settings_, roster_.body, agent::now());
            for (const agent::SecretKey& key : keys_)
                carrier_->post(key.public_key(), Notice::format.write(agent::sign(notice, key)));
        });
        if (!is_posted) was_cut_off_ = true;
    }

    /// Returns how long to wait for the next.
    Duration tick() {
        if (sending_.is_on()) post_notice();
        const bool is_cut_off = sending_.is_on() || receiving_.is_on();
        const bool resumes = !is_cut_off && was_cut_off_.exchange(false);
        Duration wait = glance;
        const bool is_done = try_step([&](Time now) {
            if (is_cut_off) return keeper_.tend(now);
            Effects effects = resumes ? keeper_.resume(now) : keeper_.tick(now);
            wait = std::clamp(next_due(store_).value_or(now + glance) - now, 0ms, glance);
            return effects;
        });
        if (!is_done) was_cut_off_ = true;
        return wait;
    }

    void follow_roster() {
        struct stat status{};
        stat(settings_.roster.c_str(), &status);
        const std::array<int64_t, 4> stamp{static_cast<int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
                                           status.st_ctim.tv_nsec};
        if (stamp == roster_stamp_ && !rereading_.is_on()) return;
        roster_stamp_ = stamp;
        rereading_.attempt([&] {
            auto roster = agent::read_roster(settings_.roster, settings_.roster_signer);
            if (roster.signature == roster_.signature) return;
            step([&](Time now) { return keeper_.use(roster, now); });
            std::unique_lock turn(carrier_mutex_);
            roster_ = std::move(roster);
            turn.unlock();
            post_notice();
        });
    }

    void listen() {
        while (!stop_.requested()) {
            if (receiving_.attempt([&] { carrier_->receive(glance, [&](Bytes sealed) { take(sealed); }); })) continue;
            was_cut_off_ = true;
            stop_.wait_for_input(-1, glance);
        }
    }

    /// If the store fails, the carrier keeps the letter.
    void take(Bytes sealed) {
        const auto letter = open_letter(sealed, keys_);
        if (!letter || !step([&](Time now) { return keeper_.receive(*letter, now); })) return;
        Examination examination;
        const Bytes bundle = std::get<Transfer>(letter->body.content).bundle;
        failed_screenings_ = screening_.attempt([&] { examination = screen(bundle); }) ? 0 : failed_screenings_ + 1;
        if (failed_screenings_ == max_failed_screenings) give_up("no worker can be started");
        step([&](Time now) { return keeper_.admit(*letter, std::move(examination), now); });
    }

    Examination screen(Bytes bundle) {
        if (auto flaw = premises_.screen(bundle)) return {.flaw = std::move(*flaw)};
        Examination examination = examine(bundle);
        if (examination.bundle) examination.memory = Premises::memory_of(*examination.bundle);
        return examination;
    }

    /// If there is no thread or descriptor to be had, the agent goes back to the queue.
    void launch(VisitStart start) {
        const HoldingId id = start.id;
        std::list<Visit> made;
        const bool has_begun = launching_.attempt([&] {
            Visit& visit = made.emplace_back();
            visit.start = std::move(start);
            if (stop_.requested()) visit.recall.request(Recall::Reason::suspended);
            visit.thread = std::jthread([this, &visit] {
                receive_guest(visit);
                visit.is_over = true;
            });
        });
        if (has_begun) return visits_.splice(visits_.end(), made);
        if (!storing_.attempt([&] { keeper_.abandon(id, agent::now()); }))
            give_up("a visit can be neither run nor put back");
    }

    /// For what only a new start can mend. The first cause stands.
    void give_up(const char* cause) {
        const char* none = nullptr;
        fatal_.compare_exchange_strong(none, cause);
        stop_.request();
    }

    void receive_guest(Visit& visit) {
        VisitStart& start = visit.start;
        const agent::Bundle bundle = std::move(start.bundle);
        const VisitOrder order{
            bundle, start.welcome, start.currency, start.allowance, std::move(start.checkpoint), settings_.traffic};
        VisitResult result;
        if (visiting_.attempt([&] { result = premises_.visit(order, services_for(start.id), visit.recall); }))
            return insist_on([&](Time now) { return keeper_.finish(start.id, result, now); });
        stop_.wait_for_input(-1, 1s);
        insist_on([&](Time now) { return keeper_.abandon(start.id, now); });
    }

    VisitServices services_for(HoldingId id) {
        VisitServices services;
        services.save = [this, id](Bytes checkpoint, uint64_t spent) {
            try_step([&](Time now) { return keeper_.save(id, checkpoint, spent, now); });
        };
        services.read_cabinet = [this](const std::string& name) {
            const std::lock_guard turn(keeper_mutex_);
            return keeper_.read_cabinet(name);
        };
        services.send_message = [this, id](Bytes message) {
            insist_on([&](Time now) { return keeper_.send_message(id, message, now); });
        };
        services.take_messages = [this, id] {
            const std::lock_guard turn(keeper_mutex_);
            std::vector<Blob> messages;
            storing_.attempt([&] { messages = keeper_.take_messages(id); });
            return messages;
        };
        return services;
    }

    /// Returns whether any is left.
    bool reap_visits() {
        const std::lock_guard turn(keeper_mutex_);
        visits_.remove_if([](const Visit& visit) { return visit.is_over.load(); });
        return !visits_.empty();
    }

    void suspend_visits() {
        std::unique_lock turn(keeper_mutex_);
        for (Visit& visit : visits_) visit.recall.request(Recall::Reason::suspended);
        turn.unlock();
        while (reap_visits()) std::this_thread::sleep_for(5ms);
    }

    const HostSettings& settings_;
    Premises& premises_;
    Stop& stop_;
    const LogSink& log_;
    const std::vector<agent::SecretKey> keys_;
    agent::Signed<agent::Roster> roster_;  ///< Only the timekeeper changes it, under `carrier_mutex_`.
    std::array<int64_t, 4> roster_stamp_{};
    Descriptor lock_;

    std::mutex keeper_mutex_;  ///< For the store and the list of visits too.
    Store store_;
    Keeper keeper_;

    std::mutex carrier_mutex_;  ///< For all but receiving.
    std::unique_ptr<Carrier> carrier_;

    Trouble sending_{"sending", log_}, receiving_{"receiving", log_}, storing_{"storing", log_},
        screening_{"screening", log_}, visiting_{"visiting", log_}, launching_{"starting a visit", log_},
        rereading_{"reading the roster", log_};
    std::atomic<bool> was_cut_off_ = false;
    unsigned failed_screenings_ = 0;
    std::atomic<const char*> fatal_ = nullptr;
    std::list<Visit> visits_;
};

}  // namespace

void run_host(const HostSettings& settings, Premises& premises, Stop& stop, const LogSink& log) {
    RunningHost(settings, agent::read_key(settings.key), premises, stop, log).run();
}

}  // namespace weir::host
