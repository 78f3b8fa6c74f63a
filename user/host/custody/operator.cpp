#include "user/host/custody/operator.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "user/agent/quantities.hpp"
#include "user/host/custody/budgets.hpp"
#include "user/host/custody/keeper.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

using Json = nlohmann::ordered_json;

std::string lock_path(const std::filesystem::path& store_file) { return store_file.string() + ".lock"; }

bool is_locked(const std::filesystem::path& store_file) {
    const Descriptor file(open(lock_path(store_file).c_str(), O_RDONLY | O_CLOEXEC));
    struct flock lock{.l_type = F_WRLCK};
    return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

Database records_of_host(const std::filesystem::path& store_file) {
    if (access(store_file.c_str(), R_OK | W_OK) != 0)
        throw system_error(store_file.string(), errno,
                           errno == ENOENT ? "start the host first" : "run this as the host's user");
    return open_records(store_file);
}

std::string rfc3339(Time time) {
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                       time.time_since_epoch().count() % 1000);
}

}  // namespace

Descriptor lock_store(const std::filesystem::path& store_file) {
    const std::filesystem::path folder = store_file.parent_path();
    std::error_code error;
    if (std::filesystem::create_directories(folder, error)) chmod(folder.c_str(), 0700);
    if (error) throw system_error(folder.string(), error.value(), "give a store that this user can write");
    Descriptor file(open(lock_path(store_file).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file) throw system_error(lock_path(store_file), errno, "give a store that this user can write");
    if (const struct flock lock{.l_type = F_WRLCK}; fcntl(file.get(), F_OFD_SETLK, &lock) != 0)
        throw Error(folder.string(), "another host is using this store", "stop it, or give this one its own");
    return file;
}

std::string log_line(const LogEvent& event, Time time) {
    constexpr size_t max_text = 1000;
    Json line{{"time", rfc3339(time)}, {"event", event.what}};
    if (event.journey) line["journey"] = agent::hex(*event.journey);
    for (const auto& [key, value] : event.details) {
        const auto* text = std::get_if<std::string>(&value);
        line[std::string(key)] = text ? Json(printable(text->substr(0, max_text))) : Json(std::get<uint64_t>(value));
    }
    return line.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

HostStatus status_of(const std::filesystem::path& store_file) {
    Database records = records_of_host(store_file);
    const Database::Transaction snapshot(records, false);
    Budgets budgets(fact_in<Budgets::Domains>(records, "domains").value_or(HostSettings{}.domains));
    budgets.add_held_memory(records);
    budgets.add_bills(records);
    return {fact_in<std::string>(records, "name").value_or(""),
            is_locked(store_file),
            records.rows<HostStatus::Guest>(
                "SELECT journey, name, holdings.account, domain, state, arrived, holdings.spent"
                " FROM holdings JOIN journeys ON journeys.id = journey"
                " WHERE state IN ('ballot', 'waiting', 'running', 'leaving') ORDER BY state != 'running', holdings.id"),
            records.number("SELECT count(*) FROM guards"),
            records.number("SELECT count(*) FROM outbox"),
            budgets.bill()};
}

std::string as_text(const HostStatus& status, size_t max_rows) {
    std::string text =
        fmt::format("{} is {}, with {}, {} kept as rear guard, and {} to be acknowledged\n", status.name,
                    status.is_running ? "running" : "stopped", counted(status.agents.size(), "agent", "agents"),
                    counted(status.copies, "copy", "copies"), counted(status.letters, "letter", "letters"));
    std::vector<TableRow> rows{{"journey", "agent", "owner", "domain", "state", "arrived", "spent"}};
    for (const auto& guest : std::span(status.agents).first(std::min(max_rows, status.agents.size())))
        rows.push_back({agent::short_hex(guest.journey), guest.name, guest.owner, guest.domain, guest.state,
                        agent::time_text(guest.arrived), std::to_string(guest.spent)});
    if (!status.agents.empty()) text += "agents:\n" + as_table(rows);
    if (status.agents.size() > max_rows) text += fmt::format("  and {} more\n", status.agents.size() - max_rows);
    return text + "bill:\n" + as_text(status.bill);
}

std::string as_json(const HostStatus& status) {
    Json agents = Json::array();
    for (const HostStatus::Guest& guest : status.agents)
        agents.push_back({{"journey", agent::hex(guest.journey)},
                          {"name", guest.name},
                          {"owner", guest.owner},
                          {"domain", guest.domain},
                          {"state", guest.state},
                          {"arrived", rfc3339(guest.arrived)},
                          {"spent", guest.spent}});
    return Json{{"name", status.name},     {"running", status.is_running}, {"agents", agents},
                {"copies", status.copies}, {"letters", status.letters},    {"bill", to_json(status.bill)}}
               .dump() +
           '\n';
}

std::optional<JourneyId> evict(const std::filesystem::path& store_file, const std::string& which) {
    Database records = records_of_host(store_file);
    Database::Transaction transaction(records);
    const auto found = records.column<JourneyId>(
        "SELECT DISTINCT journey FROM holdings JOIN journeys ON journeys.id = journey"
        " WHERE state IN ('ballot', 'waiting', 'running')"
        " AND (name = ?1 OR (length(?1) >= 4 AND instr(hex(journey), upper(?1)) = 1))",
        which);
    if (found.empty()) return std::nullopt;
    if (found.size() > 1)
        throw Error(which, fmt::format("it could mean {} journeys", found.size()), "give an id that status shows");
    recall_holdings(records, found[0], "evicted");
    transaction.commit();
    return found[0];
}

}  // namespace weir::host
