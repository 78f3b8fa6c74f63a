#pragma once

#include <optional>
#include <set>

#include "tools/process/child.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::bench {

using process::available_cores;
using process::Child;
using process::Command;
using process::Cost;
using process::read_text;
using process::Words;

enum class Tool : uint8_t { tcpdump, weir };
/// What weir takes a filter to mean: what libpcap does, or its default.
enum class Meaning : uint8_t { literal, own };

/// A capture that the benchmark generates.
struct Sample {
    const char* name;
    uint64_t packets;
    traffic::Options options{};
};

constexpr Sample full_size{"full-size", 1'500'000};
constexpr Sample snapped{"96-byte", 10'500'000, {.snap_length = 96}};
constexpr Sample snapped_tagged{"96-byte-tagged", snapped.packets, {.snap_length = 96, .mix{.tagged_percent = 100}}};
constexpr Sample snapped_ip6{"96-byte-IPv6", snapped.packets, {.snap_length = 96, .mix{.ipv6_percent = 100}}};
constexpr Sample medium{"medium", 500'000};
/// tcpdump keeps each address's text in a hash table of fixed size, so it prints fastest when there are few.
constexpr Sample few_hosts{"few-hosts", 250'000, {.flows = 200, .hosts = 32}};
constexpr Sample tiny{"tiny", 100};

/// The `.o` files in a folder and beneath it, in order.
std::vector<std::filesystem::path> objects_in(const std::filesystem::path& folder);

/// Where the user says that something outside the repository is, as in `make bench UBPF=path`.
std::optional<std::filesystem::path> location(const char* variable);

/// That many IPv4 addresses, which are the same in every run.
Words addresses(uint32_t count);
/// The same, one to a line.
std::string list_of_addresses(uint32_t count);

/// By the wall clock.
double best_milliseconds(int tries, const Command& command);

/// The programs to compare, and a folder for their inputs and outputs.
class Workshop {
public:
    Workshop(std::filesystem::path weir, const std::filesystem::path& folder);
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;
    /// Removes the outputs. The samples stay for the next run.
    ~Workshop();

    /// Generates the file, unless an earlier run has, and settles it.
    std::filesystem::path file_of(const Sample& sample) const;
    /// The same, and gives its size in words.
    std::string describe(const Sample& sample) const;
    /// Leaves nothing to be written back during a measurement, and the file cached as reading it from disk caches it.
    /// Writing leaves it in smaller pieces, which are slower to copy.
    void settle(const std::filesystem::path& file) const;
    /// A file that stays for the next run.
    std::filesystem::path kept(std::string_view name) const { return folder_ / name; }
    /// One that does not.
    std::filesystem::path temporary(std::string_view name) const { return outputs_ / name; }

    const std::filesystem::path& weir() const { return weir_; }
    /// Something else that was built, by its path from weir's folder.
    std::filesystem::path built(std::string_view name) const { return weir_.parent_path() / name; }
    /// The objects of filters/.
    std::vector<std::filesystem::path> filters() const { return objects_in(built("filters")); }

    /// `tool -nn` with the arguments.
    Command dump(Tool tool, const Words& arguments, const std::string& filter, Meaning meaning = Meaning::own) const;
    /// Where `tool` should write packets. Whatever an earlier command wrote there is removed.
    std::filesystem::path fresh_capture(Tool tool) const;
    /// Any other command.
    Command command(Words words) const;
    /// Runs it, and returns its output.
    std::string run(Words words) const;

private:
    std::filesystem::path weir_;
    std::filesystem::path folder_;
    std::filesystem::path samples_;
    std::filesystem::path outputs_;
    mutable std::set<std::filesystem::path> settled_samples_;
};

}  // namespace weir::bench
