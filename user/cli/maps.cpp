#include <fmt/format.h>
#include <linux/bpf.h>

#include <nlohmann/json.hpp>

#include "user/attach/inventory.hpp"
#include "user/attach/live_events.hpp"
#include "user/attach/live_maps.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/pins.hpp"
#include "user/cli/shared_options.hpp"
#include "user/run/table.hpp"

namespace weir::cli {
namespace {

constexpr const char* maps_footer =
    R"(Exits with 0 when done, 1 if there is no entry with that key, and 2 if it cannot proceed.

Examples:
  weir maps count_flows --watch
  weir maps blocklist ipv4_rules --key length=8 address=10.0.0.0 --set packets=0
  weir maps tls_names --events --json)";

struct MapsArguments {
    Selection selection;
    std::optional<std::string> map;
    std::vector<std::string> key;
    std::vector<std::string> value;
    bool erases = false;
    bool watches = false;
    bool streams = false;
    std::chrono::nanoseconds interval = std::chrono::seconds(1);
    std::vector<std::string> event_types;
    Audience audience;
    size_t max_rows = 20;
    bool json = false;

    bool names_entry() const { return !key.empty() || !value.empty() || erases; }
};

std::optional<MapsArguments> parse_maps_arguments(int argc, char** argv) {
    MapsArguments arguments;
    CLI::App app("Shows, watches and changes the maps of an attached program.", "weir maps");
    app.add_option("NAME", arguments.selection.name, "the attachment's name or id, unless there is only one")
        ->type_name("");
    app.add_option("MAP", arguments.map, "only this map")->type_name("");
    add_target_option(app, arguments.selection.target);
    // A word in brackets is JSON here, so each is taken whole.
    const auto words = [&](const char* name, std::vector<std::string>& target, const char* help) {
        const auto take = [&target](const CLI::results_t& given) {
            std::ranges::remove_copy(given, std::back_inserter(target), "");  // CLI11 ends each group with one.
            return !target.empty();
        };
        return app.add_option(name, take, help)
            ->type_name("FIELD=VALUE")
            ->type_size(1, CLI::detail::expected_max_vector_size)
            ->take_all();
    };
    auto* key = words("--key", arguments.key, "only this entry; a key that is no struct is just its value");
    auto* set = words("--set", arguments.value, "change or add the entry");
    auto* erase = app.add_flag("--delete", arguments.erases, "remove the entry")->excludes(set);
    auto* watch = app.add_flag("--watch", arguments.watches, "show the maps again and again")->excludes(set, erase);
    add_parsed_option(app, "--every", "TIME", "how often (1s)", [&](const std::string& text) {
        arguments.interval = duration_from(text, "--every");
    })->needs(watch);
    app.add_flag("--events", arguments.streams, "print events as they come")->excludes(key, set, erase);
    add_event_option(app, arguments.event_types);
    add_audience_options(app, arguments.audience);
    add_rows_option(app, arguments.max_rows);
    app.add_flag("--json", arguments.json, "print JSON; with --watch or --events, a line at a time");
    app.footer(maps_footer);
    return parse_arguments(app, argc, argv) ? std::optional(arguments) : std::nullopt;
}

/// A lone name that is no attachment's may be that of a map.
Listed choose_attachment(MapsArguments& arguments) {
    Selection& selection = arguments.selection;
    std::vector<Listed> all = list_attachments(pins_folder(), {.target = selection.target});
    const auto lacks_map = [&](const Listed& one) {
        return std::ranges::count(*one.description.maps, selection.name, &MapSpec::name) == 0;
    };
    if (!arguments.map && std::ranges::none_of(all, std::bind_front(&Selection::includes, selection)) &&
        !std::ranges::all_of(all, lacks_map)) {
        std::erase_if(all, lacks_map);
        arguments.map = std::exchange(selection.name, {});
    }
    return only_attachment(all, selection);
}

/// One version of an attachment, with its maps open.
class MapsView {
public:
    MapsView(Listed attachment, const MapsArguments& arguments)
        : attachment_(std::move(attachment)),
          arguments_(arguments),
          kernel_(open_maps(attachment_.description)),
          maps_(attachment_.description, kernel_, arguments.audience),
          shown_(arguments.map ? std::vector{maps_.named(*arguments.map)} : maps_.usual()) {
        attachment_.description.oversight.secrecy.check(arguments.audience);
        if (arguments.names_entry() && (shown_.size() != 1 || (!arguments.map && !maps_.withheld().empty())))
            throw Error(attachment_.label(), "no map is named", "give one after the attachment's name");
    }

    bool names_event_map() const { return arguments_.map && carries_events(kernel_.specs()[shown_.front()]); }

    bool goes_on() const {
        return arguments_.watches || arguments_.streams || (names_event_map() && !arguments_.names_entry());
    }

    /// Returns whether the entry that is named, if one is, was there.
    bool act() const {
        if (arguments_.erases) return maps_.erase(shown_.front(), arguments_.key);
        if (arguments_.value.empty()) return show();
        maps_.set(shown_.front(), arguments_.key, arguments_.value);
        return true;
    }

    /// Until a stop is requested, or this version is gone.
    void follow(const Stop& stop) {
        using Clock = std::chrono::steady_clock;
        constexpr std::chrono::milliseconds patience{100};
        const bool shows_tables = arguments_.watches && !names_event_map();
        std::optional<LiveEvents> events;
        if (arguments_.streams || names_event_map()) listen(events);
        for (auto due = Clock::now(); !stop.requested() && attachment_.is_current();) {
            if (shows_tables && Clock::now() >= due) {
                if (!arguments_.json) print(isatty(STDOUT_FILENO) && !events ? "\033[H\033[2J" : "\n");
                show();
                due = Clock::now() + arguments_.interval;
            }
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
            const auto limit = shows_tables ? std::clamp(left, {}, patience) : patience;
            events ? take_events(*events, stop, limit) : stop.wait_for_input(-1, limit);
        }
        if (events) take_events(*events, stop, {});
        if (events && events->lost() > 0)
            note("weir: there was no room for {}", counted(events->lost(), "event", "events"));
    }

private:
    bool show() const {
        if (!arguments_.key.empty()) return show_entry();
        if (arguments_.json)
            maps_.write_json(shown_, arguments_.watches, print);
        else
            show_tables();
        return true;
    }

    void show_tables() const {
        std::vector<std::string> parts;
        if (const auto accounts = maps_.accounts(); accounts && !arguments_.map) parts.push_back(as_text(*accounts));
        for (const MapIndex index : shown_)
            parts.push_back(as_text(maps_.contents(index), kernel_.types(), arguments_.max_rows));
        if (!arguments_.map)
            for (const Withheld& withheld : maps_.withheld()) parts.push_back(as_text(withheld));
        if (parts.empty()) return note("weir: {} has no maps that hold entries", attachment_.label());
        print(fmt::format("{}", fmt::join(parts, "\n")));
    }

    bool show_entry() const {
        const MapContents map = maps_.entry(shown_.front(), arguments_.key);
        if (map.entries.empty()) return false;
        print(arguments_.json ? entries_of(map, kernel_.types()).front() + '\n' : entry_table(map, kernel_.types()));
        return true;
    }

    void listen(std::optional<LiveEvents>& events) {
        // Reading a perf event array takes it away from its first reader for good.
        const auto is_wanted = [&](const MapSpec& map) {
            return carries_events(map) && (!names_event_map() || map.name == arguments_.map) &&
                   (map.type == BPF_MAP_TYPE_RINGBUF || attachment_.lease.owner == 0);
        };
        const auto is_shown = [&](const MapSpec& map) { return is_wanted(map) && !maps_.withholds(map); };
        if (std::ranges::none_of(kernel_.specs(), is_shown))
            for (const MapSpec& map : kernel_.specs())
                if (is_wanted(map)) maps_.require_sight(map);
        if (attachment_.lease.traces || std::ranges::none_of(kernel_.specs(), is_wanted))
            throw Error(attachment_.label(), "it has no events to read",
                        "that takes a ring buffer, or a perf event array of a detached program");
        events.emplace(attachment_.id, LiveEvents::Reader::visitor, kernel_, arguments_.event_types,
                       std::bind_front(&MapsView::on_event, this), is_shown);
        note("listening on {}", attachment_.label());
    }

    void on_event(const Event& event) {
        if (arguments_.json) {
            nlohmann::ordered_json json = {{"map", event.map->name}};
            json.update(to_json(event, kernel_.types()));
            lines_ += compact(json) + '\n';
        } else {
            lines_ += event.to_text(kernel_.types()) + '\n';
        }
    }

    void take_events(LiveEvents& events, const Stop& stop, std::chrono::milliseconds limit) {
        events.take(stop, limit);
        if (!lines_.empty()) print(std::exchange(lines_, {}));
    }

    Listed attachment_;
    const MapsArguments& arguments_;
    KernelMaps kernel_;
    LiveMaps maps_;
    std::vector<MapIndex> shown_;
    std::string lines_;
};

/// It goes on across replacements.
void follow_attachment(uint32_t id, const MapsArguments& arguments) {
    Stop stop;
    const StopOnSignals signals(stop);
    while (!stop.requested()) {
        std::vector<Listed> now = list_attachments(pins_folder(), {std::to_string(id)});
        if (now.empty()) return note("weir: the attachment has ended");
        MapsView(std::move(now.front()), arguments).follow(stop);
    }
}

}  // namespace

int maps_command(int argc, char** argv) {
    std::optional<MapsArguments> arguments = parse_maps_arguments(argc, argv);
    if (!arguments) return exit_done;
    reserve_standard_streams();
    ignore_routine_signals();
    const Listed attachment = choose_attachment(*arguments);
    if (const MapsView view(attachment, *arguments); !view.goes_on()) {
        if (view.act()) return exit_done;
        note("weir: there is no such entry");
        return exit_refused;
    }
    follow_attachment(attachment.id, *arguments);
    return exit_done;
}

}  // namespace weir::cli
