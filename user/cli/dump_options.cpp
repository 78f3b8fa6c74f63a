#include "user/cli/dump_options.hpp"

#include <fmt/format.h>
#include <getopt.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstring>

#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

/// What follows a flag. It knows the flag, so that a complaint can name it.
struct Argument {
    std::string flag;
    const char* text;

    Error invalid(std::string_view wanted) const {
        return {flag, fmt::format("'{}' is not valid", text), fmt::format("give {}", wanted)};
    }
    bool is(const char* word) const { return strcasecmp(text, word) == 0; }

    long long number(long long least, long long most, int base = 10) const {
        char* end = nullptr;
        errno = 0;
        const long long value = std::strtoll(text, &end, base);
        if (errno != 0 || end == text || *end != '\0' || value < least || value > most)
            throw invalid(most == LLONG_MAX ? fmt::format("a number from {} up", least)
                                            : fmt::format("a number from {} to {}", least, most));
        return value;
    }
};

using Options = DumpOptions&;
using Value = const Argument&;

/// Alone, the number is of millions of bytes. The units are those of later versions of tcpdump.
void set_file_size(Options options, Value value) {
    constexpr std::pair<const char*, uint64_t> units[] = {
        {"", 1'000'000}, {"k", 1 << 10}, {"m", 1 << 20}, {"g", 1 << 30}};
    const char* const end = value.text + std::strlen(value.text);
    uint32_t number = 0;
    const char* const unit = std::from_chars(value.text, end, number).ptr;
    const auto* const known = std::ranges::find_if(units, [&](auto row) { return strcasecmp(unit, row.first) == 0; });
    if (number == 0 || known == std::end(units))
        throw value.invalid("a whole number of millions of bytes, or of KiB, MiB or GiB as in 500k, 20m or 1g");
    options.rotation.max_size = number * known->second;
}

void set_snap_length(Options options, Value value) {
    const auto length = static_cast<uint32_t>(value.number(0, max_snap_length, 0));
    options.interface.snap_length = length == 0 ? max_snap_length : length;
}

void set_buffer_size(Options options, Value value) {
    options.interface.buffer_size = static_cast<int>(value.number(1, INT_MAX / 1024) * 1024);
}

void set_direction(Options options, Value value) {
    if (!value.is("in") && !value.is("out") && !value.is("inout")) throw value.invalid("in, out or inout");
    options.interface.direction = value.is("in") ? Direction::in : value.is("out") ? Direction::out : Direction::both;
}

void set_link_type(Options options, Value value) {
    options.interface.link_type = link_type_named(value.text);
    if (!options.interface.link_type) throw value.invalid("a link type, such as EN10MB, RAW or LINUX_SLL2");
}

void set_precision(Options options, Value value) {
    if (!value.is("micro") && !value.is("nano")) throw value.invalid("micro or nano");
    options.precision = value.is("nano") ? Precision::nano : Precision::micro;
}

void set_engine(Options options, Value value) {
    const std::optional<EngineKind> engine = engine_named(value.text);
    if (!engine) throw value.invalid("jit, interpreter, scalar, avx2 or avx512");
    options.engine = *engine;
}

void next_listing_form(Options options, Value) {
    using enum classic::ListingForm;
    options.listing = !options.listing ? mnemonics : options.listing == mnemonics ? c_array : decimal;
}

void next_time_form(Options options, Value value) {
    if (++options.print.time > 5) throw Error(value.flag, "was given too often", "use -t to -ttttt");
}

void already_so(Options, Value) {}

struct Flag {
    char letter;           ///< Or 0.
    const char* name;      ///< Or null.
    const char* argument;  ///< Null if it takes none.
    const char* help;
    void (*apply)(Options, Value);
};

struct FlagGroup {
    const char* title;
    std::span<const Flag> flags;
};

constexpr Flag source_flags[] = {
    {'r', nullptr, "FILE", "read a capture, compressed or not; several are merged; - is standard input",
     [](Options o, Value v) { o.inputs.emplace_back(v.text); }},
    {'V', nullptr, "FILE", "read and merge the captures that this file lists",
     [](Options o, Value v) { o.input_lists.emplace_back(v.text); }},
    {'i', "interface", "NAME", "capture on an interface, by name or number, or on any",
     [](Options o, Value v) { o.interface.name = v.text; }},
    {'D', "list-interfaces", nullptr, "list the interfaces", [](Options o, Value) { o.list_interfaces = true; }},
    {'c', nullptr, "COUNT", "stop after this many packets",
     [](Options o, Value v) { o.limit = v.number(1, LLONG_MAX); }},
};

constexpr Flag live_flags[] = {
    {'s', "snapshot-length", "BYTES", "keep this much of each packet; 0 is 262144", set_snap_length},
    {'B', "buffer-size", "KIB", "size of the kernel's buffer (16384)", set_buffer_size},
    {'Q', "direction", "WAY", "in, out or inout", set_direction},
    {'y', "linktype", "TYPE", "link type to capture with, or to compile for with -d", set_link_type},
    {'p', "no-promiscuous-mode", nullptr, "do not make the interface promiscuous",
     [](Options o, Value) { o.interface.promiscuous = false; }},
    {0, "immediate-mode", nullptr, "take each packet at once, not within 0.1 s",
     [](Options o, Value) { o.interface.latency = {}; }},
    {0, "hook", "HOOK", "capture at xdp or tc, and show the verdicts of weir's programs there",
     [](Options o, Value v) { o.hook = v.text; }},
    {'Z', "relinquish-privileges", "USER", "become this user once the source is open",
     [](Options o, Value v) { o.user = v.text; }},
};

constexpr Flag filter_flags[] = {
    {'F', nullptr, "FILE", "read the expression from a file", [](Options o, Value v) { o.expression_file = v.text; }},
    {'d', nullptr, nullptr, "print libpcap's code and stop; -dd as C, -ddd as numbers", next_listing_form},
    {'O', "no-optimize", nullptr, "do not run libpcap's optimiser", [](Options o, Value) { o.optimise = false; }},
    {0, "literal", nullptr, "give the expression exactly libpcap's meaning",
     [](Options o, Value) { o.literal = true; }},
    {0, "explain", "N", "show why packet N of the input is or is not selected",
     [](Options o, Value v) { o.explained = v.number(1, LLONG_MAX); }},
    {0, "engine", "NAME", "jit (the fastest), interpreter, scalar, avx2 or avx512", set_engine},
};

constexpr Flag output_flags[] = {
    {'w', nullptr, "FILE", "write a capture, as .pcap, .pcapng or like the input; - is standard output",
     [](Options o, Value v) { o.output = v.text; }},
    {0, "print", nullptr, "print packets as well as writing them", [](Options o, Value) { o.print_too = true; }},
    {0, "count", nullptr, "count packets and do not print them", [](Options o, Value) { o.count = true; }},
    {0, "time-stamp-precision", "UNIT", "micro or nano; without it, -w keeps the input's", set_precision},
    {0, "micro", nullptr, "--time-stamp-precision=micro", [](Options o, Value) { o.precision = Precision::micro; }},
    {0, "nano", nullptr, "--time-stamp-precision=nano", [](Options o, Value) { o.precision = Precision::nano; }},
    {'l', nullptr, nullptr, "always so: text is flushed when no packet is waiting", already_so},
    {'U', "packet-buffered", nullptr, "always so: -w is flushed when no packet is waiting", already_so},
};

constexpr Flag rotation_flags[] = {
    {'C', nullptr, "SIZE", "start a new file before this many million bytes; or 500k, 20m, 1g", set_file_size},
    {'G', nullptr, "SECONDS", "start a new file this often; -w is then a pattern for strftime",
     [](Options o, Value v) { o.rotation.period = std::chrono::seconds(v.number(1, INT_MAX)); }},
    {'W', nullptr, "COUNT", "with -C, keep only the newest files; with -G alone, stop after this many",
     [](Options o, Value v) { o.rotation.max_files = v.number(1, INT_MAX); }},
    {'z', nullptr, "PROGRAM", "run this on each finished file, such as gzip",
     [](Options o, Value v) { o.rotation.program = v.text; }},
};

constexpr Flag print_flags[] = {
    {'n', nullptr, nullptr, "always so: addresses and ports are printed as numbers", already_so},
    {'N', nullptr, nullptr, "always so: no domain is added to a host", already_so},
    {'q', nullptr, nullptr, "print less", [](Options o, Value) { o.print.quiet = true; }},
    {'v', nullptr, nullptr, "print more", [](Options o, Value) { ++o.print.verbose; }},
    {'e', nullptr, nullptr, "print the link header", [](Options o, Value) { o.print.link_header = true; }},
    {'t', nullptr, nullptr, "no time; -tt epoch, -ttt gap, -tttt date, -ttttt elapsed", next_time_form},
    {'x', nullptr, nullptr, "bytes in hex; -xx with the link header", [](Options o, Value) { ++o.print.hex; }},
    {'X', nullptr, nullptr, "bytes in hex and ASCII; -XX with the link header",
     [](Options o, Value) { ++o.print.hex_and_ascii; }},
    {'A', nullptr, nullptr, "bytes in ASCII; -AA with the link header", [](Options o, Value) { ++o.print.ascii; }},
    {'S', "absolute-tcp-sequence-numbers", nullptr, "do not print sequence numbers as relative",
     [](Options o, Value) { o.print.absolute_sequence = true; }},
    {'#', "number", nullptr, "print each packet's number in the input",
     [](Options o, Value) { o.print.number = true; }},
    {'h', "help", nullptr, "print this help", [](Options o, Value) { o.help = true; }},
    {0, "version", nullptr, "print weir's version", [](Options o, Value) { o.version = true; }},
};

constexpr FlagGroup flag_groups[] = {{"Source", source_flags},          {"Live capture", live_flags},
                                     {"Filter", filter_flags},          {"Output", output_flags},
                                     {"Long captures", rotation_flags}, {"Printing", print_flags}};

/// tcpdump's flags that weir does not have.
constexpr std::string_view lacking_letters = "abEfHIjJKLmMTuY";
constexpr std::string_view lacking_names[] = {"--dont-verify-checksums", "--list-data-link-types",
                                              "--list-time-stamp-types", "--monitor-mode", "--time-stamp-type"};

/// The flags, in the forms that getopt_long wants.
struct Grammar {
    static constexpr int first_long_code = UCHAR_MAX + 1;

    std::vector<const Flag*> flags;
    // With "-", other words come back in order as code 1, even under POSIXLY_CORRECT. With ":", getopt prints nothing.
    std::string letters = "-:";
    std::vector<option> names;

    Grammar() {
        for (const FlagGroup& group : flag_groups)
            for (const Flag& flag : group.flags) add(flag);
        names.push_back({});
    }

    void add(const Flag& flag) {
        const int code = first_long_code + static_cast<int>(flags.size());
        if (flag.letter) letters += fmt::format("{}{}", flag.letter, flag.argument ? ":" : "");
        if (flag.name) names.push_back({flag.name, flag.argument ? required_argument : no_argument, nullptr, code});
        flags.push_back(&flag);
    }

    const Flag& flag(int code) const {
        if (code >= first_long_code) return *flags[code - first_long_code];
        return **std::ranges::find(flags, code, &Flag::letter);
    }

    std::string spelling(int code) const {
        return code >= first_long_code ? fmt::format("--{}", flag(code).name) : fmt::format("-{:c}", code);
    }
};

/// `code` is getopt's `optopt`, and `word` is the last one that it passed.
Error bad_flag(const Grammar& grammar, int code, std::string_view word) {
    if (code >= Grammar::first_long_code) return {grammar.spelling(code), "takes no argument"};
    const std::string spelling =
        code != 0 ? fmt::format("-{}", static_cast<char>(code)) : std::string(word.substr(0, word.find('=')));
    const bool is_tcpdumps = code != 0 ? lacking_letters.find(static_cast<char>(code)) != lacking_letters.npos
                                       : std::ranges::count(lacking_names, spelling) > 0;
    return {spelling, is_tcpdumps ? "weir does not have this flag of tcpdump's" : "unknown flag",
            "weir dump --help lists the flags"};
}

void check_combination(const DumpOptions& options) {
    if (const std::string& text = options.expression; text.find(' ') == text.npos && text.find(".pcap") != text.npos &&
                                                      text.find('@') == text.npos && !options.reads_files())
        throw Error(text, "is not an expression", "to read that file, put -r before it");
    if (options.output == "-" && options.prints())
        throw Error("--print", "would mix text into the capture on standard output", "give -w a file");
    if (options.explained && !options.reads_files())
        throw Error("--explain", "needs a file", "capture with -w, then give that file to -r");
    if (options.explained && (options.output || options.count || options.listing))
        throw Error("--explain", "only prints its explanation", "leave out -w, -d and --count");
    const RotationPlan& rotation = options.rotation;
    if (rotation.rotates() && options.output.value_or("-") == "-")
        throw Error(rotation.is_timed() ? "-G" : "-C", "needs files to write", "give -w a name");
    if (!rotation.rotates() && (rotation.max_files != 0 || rotation.program))
        throw Error(rotation.program ? "-z" : "-W", "applies to a series of files", "give -C or -G as well");
}

}  // namespace

DumpOptions parse_dump_options(int argc, char** argv) {
    const Grammar grammar;
    DumpOptions options;
    std::vector<std::string_view> words;
    optind = 0;  // Makes getopt start afresh.
    for (int code = 0;
         (code = getopt_long(argc, argv, grammar.letters.c_str(), grammar.names.data(), nullptr)) != -1;) {
        if (code == '?') throw bad_flag(grammar, optopt, argv[optind - 1]);
        if (code == ':')
            throw Error(grammar.spelling(optopt), fmt::format("must be followed by {}", grammar.flag(optopt).argument));
        if (code == 1)
            words.emplace_back(optarg);
        else
            grammar.flag(code).apply(options, {grammar.spelling(code), optarg});
    }
    words.insert(words.end(), argv + optind, argv + argc);  // Those after "--".
    options.expression = fmt::to_string(fmt::join(words, " "));
    options.print.precision = options.interface.precision = options.precision.value_or(Precision::micro);
    check_combination(options);
    return options;
}

std::string dump_help() {
    constexpr size_t column = 32;
    std::string help =
        "Usage: weir dump [FLAGS] [EXPRESSION]\n\n"
        "Filters a capture file or an interface, as tcpdump does. The expression's language is pcap-filter(7).\n";
    for (const FlagGroup& group : flag_groups) {
        help += fmt::format("\n{}:\n", group.title);
        for (const Flag& flag : group.flags) {
            std::string forms = flag.letter ? fmt::format("  -{}{}", flag.letter, flag.name ? ", " : "") : "  ";
            if (flag.name) forms += fmt::format("--{}", flag.name);
            if (flag.argument) forms += fmt::format(" {}", flag.argument);
            if (forms.size() >= column) help += std::exchange(forms, "") + '\n';
            help += fmt::format("{:{}}{}\n", forms, column, flag.help);
        }
    }
    return help + R"(
Tests look through VLAN tags and IPv6 extension headers. host, net and port also take @FILE, a list.
Exits with 0 when the input ends, -c is reached or a signal stops it, and with 1 for any error.

Examples:
  weir dump -r in.pcap 'tcp port 443 and host 192.0.2.1'
  weir dump -r in.pcapng.zst -w bad.pcapng net @blocked.txt
  weir dump -r in.pcap --explain 7 udp port 53
  weir dump -i eth0 -C 100 -W 50 -w eth0.pcap not port 22
)";
}

}  // namespace weir::cli
