#include "user/run/packet_output.hpp"

#include <fmt/format.h>
#include <pcap/dlt.h>
#include <strings.h>

#include <algorithm>

#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"

namespace weir {

VerdictSet::VerdictSet(const Hook& hook, std::span<const std::string> names) : hook_(&hook) {
    for (const std::string& name : names) verdicts_.push_back(verdict_named(name));
}

uint32_t VerdictSet::verdict_named(const std::string& name) const {
    std::vector<std::string> known;
    for (const Hook::Verdict& verdict : hook_->verdicts) {
        const std::string& whole = known.emplace_back(verdict.name);
        for (const char* spelling : {whole.c_str(), &whole[whole.rfind('_') + 1]})
            if (strcasecmp(spelling, name.c_str()) == 0) return verdict.value;
    }
    if (const auto number = whole_number<int32_t>(name)) return *number;
    throw Error("--verdict " + name, fmt::format("the {} hook has no such verdict", hook_->name),
                fmt::format("choose from {}", fmt::join(known, ", ")));
}

bool VerdictSet::contains(uint32_t verdict) const {
    return verdicts_.empty() || std::ranges::any_of(verdicts_, [&](uint32_t wanted) {
               return hook_ == &socket_hook ? (wanted != 0) == (verdict != 0) : wanted == verdict;
           });
}

PacketOutput::PacketOutput(VerdictSet wanted, Output output, Precision precision)
    : wanted_(std::move(wanted)),
      writer_(std::move(output),
              {.magic = magic_of(precision), .snap_length = max_snap_length, .link_type = DLT_EN10MB}, precision) {}

void PacketOutput::take(const Record& original, const Instance::Result& result) {
    if (!wanted_.contains(result.verdict)) return;
    Record record{original.seconds, original.fraction, result.length, result.frame};
    // A socket filter's verdict is how many bytes to keep.
    if (&wanted_.hook() == &socket_hook && result.verdict != 0 && result.verdict < record.bytes.size())
        record.bytes = record.bytes.first(result.verdict);
    writer_.take({&record, 1});
}

}  // namespace weir
