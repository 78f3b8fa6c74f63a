// `weir list` and `weir detach`.
#include <nlohmann/json.hpp>

#include "user/attach/inventory.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/pins.hpp"
#include "user/cli/shared_options.hpp"
#include "user/run/report.hpp"
#include "user/run/table.hpp"

namespace weir::cli {
namespace {

std::optional<int64_t> seconds_left(const Listed& one) {
    const auto left = one.lease.time_left();
    return left ? std::optional(std::chrono::ceil<std::chrono::seconds>(*left).count()) : std::nullopt;
}

nlohmann::ordered_json listed_json(const Listed& one) {
    using Object = nlohmann::ordered_json;
    const attach::Description& description = one.description;
    Object json = {{"id", one.id},
                   {"name", one.lease.name_text()},
                   {"hook", one.place.hook_name()},
                   {one.place.hook == &cgroup_hook ? "cgroup" : "dev", one.place.target},
                   {"position", one.position},
                   {"priority", one.lease.priority},
                   {"program", description.name},
                   {"program_id", description.programs.front().id},
                   {"source", description.source},
                   {"detached", one.lease.owner == 0},
                   {"maps", Object::object()}};
    for (MapIndex index = 0; index < description.maps->size(); ++index)
        if (!(*description.maps)[index].is_template && !description.oversight.is_weirs(index))
            json["maps"][(*description.maps)[index].name] = description.map_ids[index];
    if (description.oversight.policy) json["policy"] = text_of(*description.oversight.policy);
    if (one.lease.owner != 0) json["pid"] = one.lease.owner;
    if (const auto left = seconds_left(one)) json["seconds_left"] = *left;
    if (!one.verdicts) return json;
    json["packets"] = one.verdicts->packets();
    json["verdicts"] = Object::object();
    for (const Tally::Row& row : one.verdicts->rows()) json["verdicts"][row.verdict] = row.packets;
    return json;
}

TableRow listed_row(const Listed& one) {
    std::string until = one.lease.owner != 0 ? fmt::format("pid {} ends", one.lease.owner) : "weir detach";
    if (const auto left = seconds_left(one)) until += fmt::format(", or {}s", *left);
    return {std::to_string(one.id),
            printable(one.lease.name_text()),
            printable(one.place.target),
            one.place.hook_name(),
            std::to_string(one.position),
            std::to_string(one.lease.priority),
            one.verdicts ? std::to_string(one.verdicts->packets()) : "-",
            until,
            printable(fmt::format("{:.60}", one.description.source))};
}

}  // namespace

int list_command(int argc, char** argv) {
    Selection selection;
    bool json = false;
    CLI::App app("Shows what weir has attached in this network namespace, in the order that it runs.", "weir list");
    add_target_option(app, selection.target);
    app.add_flag("--json", json, "list as JSON");
    app.footer(
        "Exits with 0 when done, and 2 if it cannot proceed.\n\nExamples:\n  weir list\n  weir list --dev eth0 --json");
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const std::vector<Listed> attachments = list_attachments(pins_folder(), selection);
    if (json) {
        auto entries = nlohmann::ordered_json::array();
        for (const Listed& one : attachments) entries.push_back(listed_json(one));
        print(compact({{"attachments", entries}}) + '\n');
        return exit_done;
    }
    std::vector<TableRow> rows{{"id", "name", "on", "hook", "order", "priority", "packets", "until", "source"}};
    for (const Listed& one : attachments) rows.push_back(listed_row(one));
    attachments.empty() ? note("weir: nothing is attached") : print(as_table(rows));
    return exit_done;
}

int detach_command(int argc, char** argv) {
    Selection selection;
    bool all = false;
    CLI::App app("Removes a program that weir attached. If a command holds it, that reports and ends.", "weir detach");
    app.add_option("NAME", selection.name, "its name or id, as weir list shows them")->type_name("");
    add_target_option(app, selection.target);
    app.add_flag("--all", all, "every one that fits, however many that is");
    app.footer(
        "Exits with 0 when done, and 2 if it cannot proceed.\n\n"
        "Examples:\n  weir detach count_flows\n  weir detach --dev eth0 --all");
    if (!parse_arguments(app, argc, argv)) return exit_done;
    if (selection.name.empty() && selection.target.empty() && !all)
        throw Error("detach", "nothing is named", "give a NAME, --dev IF or --all");

    for (const Listed& one : detach(pins_folder(), selection, all)) note("detached {}", one.label());
    return exit_done;
}

}  // namespace weir::cli
