#include "user/capture/interface_list.hpp"

#include <fmt/format.h>
#include <net/if.h>
#include <pcap/pcap.h>

#include <memory>

#include "vm/base/error.hpp"

namespace weir {
namespace {

std::string describe_state(uint32_t flags) {
    std::vector<std::string_view> words;
    const bool wireless = (flags & PCAP_IF_WIRELESS) != 0;
    if (flags & PCAP_IF_UP) words.emplace_back("Up");
    if (flags & PCAP_IF_RUNNING) words.emplace_back("Running");
    if (flags & PCAP_IF_LOOPBACK) words.emplace_back("Loopback");
    if (wireless) words.emplace_back("Wireless");
    if (words.empty()) words.emplace_back("none");
    switch (flags & PCAP_IF_CONNECTION_STATUS) {
    case PCAP_IF_CONNECTION_STATUS_CONNECTED: words.emplace_back(wireless ? "Associated" : "Connected"); break;
    case PCAP_IF_CONNECTION_STATUS_DISCONNECTED:
        words.emplace_back(wireless ? "Not associated" : "Disconnected");
        break;
    case PCAP_IF_CONNECTION_STATUS_UNKNOWN:
        words.emplace_back(wireless ? "Association status unknown" : "Connection status unknown");
        break;
    default: break;
    }
    return flags == 0 ? "" : fmt::to_string(fmt::join(words, ", "));
}

}  // namespace

std::vector<InterfaceEntry> list_interfaces() {
    pcap_if_t* first = nullptr;
    char cause[PCAP_ERRBUF_SIZE];
    if (pcap_findalldevs(&first, cause) != 0) throw Error("listing interfaces", cause);
    const std::unique_ptr<pcap_if_t, decltype(&pcap_freealldevs)> owner(first, pcap_freealldevs);
    std::vector<InterfaceEntry> entries;
    for (const pcap_if_t* entry = first; entry; entry = entry->next)
        entries.push_back({entry->name, entry->description ? entry->description : "", describe_state(entry->flags)});
    return entries;
}

std::string interface_name(const std::string& choice) {
    const bool is_position = choice.find_first_not_of("0123456789") == choice.npos;
    if (!is_position || if_nametoindex(choice.c_str()) != 0) return choice;
    const std::vector<InterfaceEntry> entries = list_interfaces();
    const size_t position = choice.empty() ? 1 : std::strtoull(choice.c_str(), nullptr, 10);
    if (position < 1 || position > entries.size())
        throw Error(fmt::format("interface {}", position), "there is no such interface", "-D lists them");
    return entries[position - 1].name;
}

}  // namespace weir
