#include "user/domain/domains.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/capture/capture_file.hpp"
#include "user/capture/protected.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/pins.hpp"
#include "user/cli/shared_options.hpp"
#include "user/domain/capture_venue.hpp"
#include "user/domain/control.hpp"
#include "user/domain/kernel_venue.hpp"
#include "vm/base/scanner.hpp"

namespace weir::cli {
namespace {

constexpr const char* domains_footer =
    R"(Exits with 0 when done, 1 if a program or a grant is refused, and 2 if it cannot proceed.

Examples:
  weir domains site.toml                     check it, and show what each domain would hold
  weir domains site.toml -r in.pcap
  weir domains site.toml --dev eth0 --control /run/site.sock
  weir domains --control /run/site.sock      the bill so far
  weir domains --control /run/site.sock --end guests/lab)";

struct DomainArguments {
    std::optional<std::string> file, capture, device, control, ended;
    Audience audience;
    size_t max_rows = 20;
    bool json = false;
};

std::optional<DomainArguments> parse_domain_arguments(int argc, char** argv) {
    DomainArguments arguments;
    CLI::App app("Runs programs in a tree of domains that share out instructions and memory, and prints the bill.",
                 "weir domains");
    auto* file = app.add_option("FILE", arguments.file, "the TOML file that lays out the domains")->type_name("");
    auto* capture = app.add_option("-r", arguments.capture, "run over this capture; - is standard input");
    capture->type_name("CAPTURE")->needs(file);
    auto* device = app.add_option("--dev", arguments.device, "or in the kernel, until SIGINT or SIGTERM");
    device->type_name("IF")->needs(file)->excludes(capture);
    auto* control =
        app.add_option("--control", arguments.control, "with --dev, a socket to answer on; alone, one to ask");
    control->type_name("PATH");
    auto* end = app.add_option("--end", arguments.ended, "end this running domain and those beneath it");
    end->type_name("DOMAIN")->needs(control)->excludes(file);
    add_audience_options(app, arguments.audience);
    add_rows_option(app, arguments.max_rows);
    app.add_flag("--json", arguments.json, "report as JSON");
    app.footer(domains_footer);
    if (!parse_arguments(app, argc, argv)) return std::nullopt;

    if (!arguments.file && !arguments.control)
        throw Error("domains", "there is nothing to do", "give a FILE, or --control PATH");
    if (arguments.file && arguments.control && !arguments.device) throw Error("--control", "it goes with --dev");
    if (arguments.ended == "") throw Error("--end", "the name is empty");
    check_one_reader((arguments.file == "-") + (arguments.capture == "-"));
    return arguments;
}

/// Keeps each program's report as text, since its maps go when its domain ends.
class DomainStatement {
public:
    explicit DomainStatement(bool json, size_t max_rows = 0) : json_(json), max_rows_(max_rows) {}

    Domains::Listener listener() {
        return [this](const std::string& domain, const Report& report) {
            reports_.push_back(json_ ? fmt::format("{}: {}", compact(domain), as_json(report))
                                     : fmt::format("domain {}: {}\n", domain, as_text(report, max_rows_)));
        };
    }

    std::string with(const Bill& bill) const {
        if (!json_) return fmt::format("{}bill:\n{}", fmt::join(reports_, ""), as_text(bill));
        std::vector<std::string> lines;
        for (const auto& line : to_json(bill)) lines.push_back(compact(line));
        return fmt::format("{{\"bill\": [\n  {}\n], \"reports\": {{\n{}}}}}\n", fmt::join(lines, ",\n  "),
                           fmt::join(reports_, ","));
    }

private:
    bool json_;
    size_t max_rows_;
    std::vector<std::string> reports_;
};

VenueOptions venue_options(const DomainArguments& arguments) {
    const auto print_lines = [](std::string_view domain, std::string_view lines) {
        std::string text;
        while (!lines.empty()) text += fmt::format("{}: {}\n", domain, take_line(lines));
        print(text);
    };
    VenueOptions options{.audience = arguments.audience, .warn = warn};
    if (!arguments.json) options.on_output = print_lines;
    return options;
}

/// What happened before a failure is still reported.
void run_and_bill(ClearedPlan cleared, Venue& venue, const DomainArguments& arguments,
                  const std::function<void(Domains&)>& run) {
    DomainStatement statement(arguments.json, arguments.max_rows);
    Domains domains(std::move(cleared), venue, statement.listener());
    std::exception_ptr failure;
    try {
        run(domains);
    } catch (const Error&) {
        failure = std::current_exception();
    }
    const Bill bill = domains.close();
    print(statement.with(bill));
    if (failure) std::rethrow_exception(failure);
}

void run_domains_over_capture(ClearedPlan cleared, const DomainArguments& arguments, Stop& stop) {
    Input input(*arguments.capture);
    Protected(input).check(STDOUT_FILENO, "standard output");
    CaptureFile capture(input, stop);
    const bool has_listing =
        std::ranges::any_of(cleared.residents, [](const auto& one) { return one.second.file.filter.has_value(); });
    capture.contents().owner->filter_with([&](const PacketOrigin& origin) {
        if (Frames::rebuilds(origin.link.type, input.name()) && has_listing)
            throw Error(input.name(), "it is not Ethernet, so a classic listing's offsets could mean either link");
        return nullptr;
    });
    auto owned_venue = std::make_unique<CaptureVenue>(capture.contents().first_link(), venue_options(arguments));
    CaptureVenue& venue = *owned_venue;
    Delivery delivery;
    delivery.add(std::move(owned_venue));
    run_and_bill(std::move(cleared), venue, arguments, [&](Domains&) { capture.scan(delivery); });
}

// A request is the form that the bill is wanted in, and then the name of a domain if one is to end first.
constexpr char wants_json = 'j', wants_text = 't';

std::string answer_request(Domains& domains, std::string_view request) {
    if (request.size() > 1) domains.end(request.substr(1));
    return DomainStatement(request.front() == wants_json).with(domains.bill());
}

void run_domains_in_kernel(ClearedPlan cleared, const DomainArguments& arguments, const Stop& stop) {
    constexpr std::chrono::milliseconds patience{100};  // For noticing what other commands have done.
    std::optional<ControlSocket> control;
    if (arguments.control) control.emplace(*arguments.control);
    KernelVenue venue(*arguments.device, pins_folder(), venue_options(arguments));
    run_and_bill(std::move(cleared), venue, arguments, [&](Domains& domains) {
        note("attached the domains of {} on {}", printable(*arguments.file), printable(*arguments.device));
        while (!stop.requested() && domains.has_programs()) {
            stop.wait_for_input(control ? control->descriptor() : -1, patience);
            for (const std::string& name : domains.end_deserted())
                note("weir: the domain {} has ended, since its program has left the hook", name);
            if (control) control->serve([&](std::string_view request) { return answer_request(domains, request); });
        }
        network_device(*arguments.device);  // It is a failure if they ended because the interface has gone.
    });
}

}  // namespace

int domains_command(int argc, char** argv) {
    const std::optional<DomainArguments> arguments = parse_domain_arguments(argc, argv);
    if (!arguments) return exit_done;
    reserve_standard_streams();
    ignore_routine_signals();
    if (!arguments->file) {
        print(ControlSocket::ask(*arguments->control,
                                 (arguments->json ? wants_json : wants_text) + arguments->ended.value_or("")));
        return exit_done;
    }

    Input input(*arguments->file);
    auto outcome = clear(read_domain_plan(input), PolicyArguments().conditions().options.cpus);
    if (const auto* refusal = std::get_if<std::string>(&outcome)) {
        std::fputs(refusal->c_str(), stderr);
        return exit_refused;
    }
    auto& cleared = std::get<ClearedPlan>(outcome);
    for (const auto& [id, resident] : cleared.residents)
        resident.clearance.oversight.secrecy.check(arguments->audience);

    Stop stop;
    const StopOnSignals signals(stop);
    if (arguments->capture)
        run_domains_over_capture(std::move(cleared), *arguments, stop);
    else if (arguments->device)
        run_domains_in_kernel(std::move(cleared), *arguments, stop);
    else
        print(DomainStatement(arguments->json).with(bill_of(cleared.tree)));
    return exit_done;
}

}  // namespace weir::cli
