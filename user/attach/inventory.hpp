// Seeing and removing what any command has attached in this network namespace. All of it needs CAP_SYS_ADMIN.
#pragma once

#include <filesystem>

#include "user/attach/description.hpp"
#include "user/attach/tenant.hpp"

namespace weir {

/// An attachment as it was at one moment. It holds nothing in the kernel.
struct Listed {
    uint32_t id;
    attach::Lease lease;
    attach::Description description;
    HookPlace place;
    size_t position;  ///< Among weir's at its hook, from 1.
    std::optional<Tally> verdicts;

    /// Such as "count_flows (17) at xdp-native on eth0", and printable.
    std::string label() const;
    /// False once it has ended or been replaced.
    bool is_current() const;
};

/// Which attachments are meant. What is left empty allows any.
struct Selection {
    std::string name;  ///< Or id.
    std::string target;

    bool includes(const Listed& attachment) const;
};

/// By place, and then in the order in which they run.
std::vector<Listed> list_attachments(const std::filesystem::path& pins, const Selection& selection = {});

/// The only one that is selected, or else throws an `Error` that lists the choices.
const Listed& only_attachment(std::span<const Listed> attachments, const Selection& selection);

/// Returns those that were selected, which must be exactly one unless `all`. A command that holds one of them then
/// reports and ends.
std::vector<Listed> detach(const std::filesystem::path& pins, const Selection& selection, bool all);

}  // namespace weir
