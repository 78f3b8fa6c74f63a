#include "user/cli/dump_filters.hpp"

#include <algorithm>
#include <atomic>

#include "user/cli/dump.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

/// Stands for an expression that does not suit a link.
class Unsuited final : public FileFilter {
public:
    explicit Unsuited(Error why) : why_(std::move(why)) {}  // NOLINT(bugprone-throw-keyword-missing): for later.

    void run(const Batch& batch, uint32_t* verdicts) const override {
        std::fill_n(verdicts, batch.count, 0);
        left_out_ += batch.count;
    }
    std::string explain(const Record&) const override {
        return fmt::format("It is left out, as the expression does not suit its link: {}\n", why_.what());
    }
    uint64_t too_deep() const override { return 0; }

    const Error& why() const { return why_; }
    uint64_t left_out() const { return left_out_; }

private:
    Error why_;
    mutable std::atomic<uint64_t> left_out_ = 0;
};

const Unsuited* as_unsuited(const FileFilter& filter) { return dynamic_cast<const Unsuited*>(&filter); }

}  // namespace

LinkFilters::LinkFilters(const Expression& expression, const CaptureContents& contents) : expression_(expression) {
    if (std::ranges::all_of(contents.origins,
                            [&](const PacketOrigin* origin) { return as_unsuited(filter_for(*origin)); }))
        throw Error(as_unsuited(filter_for(*contents.origins.front()))->why());
}

const FileFilter& LinkFilters::filter_for(const PacketOrigin& origin) {
    const std::pair key(origin.link.type, origin.link.swapped);
    if (const auto known = filters_.find(key); known != filters_.end()) return *known->second;
    if (filters_.size() == max_links)
        throw Error("input", fmt::format("has more than {} link types", max_links), "it is probably damaged");
    std::unique_ptr<FileFilter> filter;
    try {
        filter = expression_.for_file(origin.link, origin.snap_length);
    } catch (const Error& error) {
        filter = std::make_unique<Unsuited>(error);
    }
    return *(filters_[key] = std::move(filter));
}

void LinkFilters::report() const {
    uint64_t too_deep = 0;
    for (const auto& [key, filter] : filters_) {
        too_deep += filter->too_deep();
        if (const Unsuited* unsuited = as_unsuited(*filter); unsuited && unsuited->left_out() > 0)
            warn(fmt::format("left out {} of link type {}, which the expression does not suit: {}",
                             packets(unsuited->left_out()), describe_link_type(key.first), unsuited->why().what()));
    }
    warn_of_depth(too_deep);
}

}  // namespace weir::cli
