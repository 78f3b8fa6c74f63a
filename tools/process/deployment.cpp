#include "tools/process/deployment.hpp"

#include <fmt/core.h>

#include <fstream>

#include "vm/base/error.hpp"

namespace weir::process {
namespace {

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

Deployment::Deployment(std::filesystem::path program, std::filesystem::path folder)
    : program_(std::move(program)), folder_(std::move(folder)) {
    create_directories(file("home"));
    write("home/fleet.toml", "carrier = \"../spool\"\n");
    owner_ = first_line(run({"key"}));
}

void Deployment::write(std::string_view name, std::string_view text) const {
    if (!(std::ofstream(file(name)) << text << std::flush)) throw system_error(file(name).string());
}

void Deployment::enrol(const std::string& host) const {
    run({"roster", "add", host, first_line(run({"key", "--out", file(host + ".key")})), "--label", "all"});
}

void Deployment::configure(const std::string& host, const Terms& terms) const {
    write(host + ".toml", fmt::format(R"(name = "{0}"
key = "{0}.key"
roster = {{ file = "home/roster", signed_by = "{1}" }}
store = "{0}.store"
carrier = {2}
[traffic.uplink]
{3}
[owners.alice]
key = "{1}"
{4}
)",
                                      host, owner_, terms.carrier, terms.traffic, terms.welcome));
}

void Deployment::start(const Words& hosts) {
    for (const std::string& host : hosts)
        running_.try_emplace(
            host, Command{{program_, "host", file(host + ".toml")}, file(host + ".out"), file(host + ".log")});
    for (const std::string& host : hosts) process_of(host).await(R"("event":"ready")");
}

int Deployment::stop(const std::string& host, int signal) {
    kill(process_of(host).id(), signal);
    return running_.extract(host).mapped().finish().status;
}

Command Deployment::command(const Words& arguments) const {
    Words words{program_};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const bool is_operators =
        arguments.front() == "host" || arguments.front() == "status" || arguments.front() == "evict";
    if (!is_operators) words.insert(words.end(), {"--home", file("home")});
    return {std::move(words), file("command.out"), file("command.err")};
}

std::string Deployment::run(const Words& arguments) const {
    const Command whole = command(arguments);
    Child(whole).wait();
    return read_text(whole.out);
}

std::filesystem::path Deployment::pack(const std::string& name, std::string_view manifest) const {
    write(name + ".toml", manifest);
    run({"pack", file(name + ".toml")});
    return file(name + ".agent");
}

}  // namespace weir::process
