#include "user/filter/expression.hpp"

#include <pcap/dlt.h>

#include <atomic>
#include <cstring>

#include "user/filter/code/generate.hpp"
#include "user/filter/explain.hpp"
#include "user/filter/literal.hpp"

namespace weir {
namespace {

class LiteralFilter : public FileFilter {
public:
    LiteralFilter(const classic::Filter& filter, EngineKind kind) : engine_(verify_filter(filter), kind) {}

    void run(const Batch& batch, uint32_t* verdicts) const override { engine_.run(batch, verdicts); }
    std::string explain(const Record& record) const override {
        return engine_.run(packet_of(record)) != 0 ? "libpcap's code selects it\n" : "libpcap's code rejects it\n";
    }
    uint64_t too_deep() const override { return 0; }

private:
    Engine engine_;
};

class OwnFilter : public FileFilter {
public:
    /// Only the verdict for a packet that is too deep has this byte, so that `memchr` can find it.
    static constexpr uint8_t mark = 0xff;
    static constexpr filter::Outcomes outcomes{.selected = 1, .rejected = 0, .too_deep = mark};

    OwnFilter(Verified program, std::shared_ptr<const filter::Parsed> parsed, const filter::Source& source,
              EngineKind kind)
        : engine_(std::move(program), kind), parsed_(std::move(parsed)), source_(source) {}

    void run(const Batch& batch, uint32_t* verdicts) const override {
        engine_.run(batch, verdicts);
        if (batch.count == 0 || !std::memchr(verdicts, mark, batch.count * sizeof *verdicts)) return;
        too_deep_ += std::count(verdicts, verdicts + batch.count, outcomes.too_deep);
        std::replace(verdicts, verdicts + batch.count, outcomes.too_deep, outcomes.rejected);
    }
    std::string explain(const Record& record) const override {
        return filter::explain(*parsed_, source_, packet_of(record));
    }
    uint64_t too_deep() const override { return too_deep_; }

private:
    Engine engine_;
    std::shared_ptr<const filter::Parsed> parsed_;
    filter::Source source_;
    mutable std::atomic<uint64_t> too_deep_ = 0;
};

HookFilter with_maps(HookFilter filter) {
    filter.maps = std::make_shared<MapStore>(filter.program.program().maps);
    return filter;
}

}  // namespace

bool FileFilter::selects(const Record& record) const {
    const Packet packet = packet_of(record);
    uint32_t verdict = 0;
    run({&packet.data, &packet.captured, &packet.length, 1}, &verdict);
    return verdict != 0;
}

Expression::Expression(std::string text, ExpressionOptions options) : options_(std::move(options)) {
    if (options_.literal)
        literal_text_ = std::move(text);
    else
        parsed_ = std::make_shared<const filter::Parsed>(std::move(text), options_.folder);
}

const std::string& Expression::text() const { return parsed_ ? parsed_->text : literal_text_; }

std::unique_ptr<FileFilter> Expression::for_file(const Link& link, uint32_t snap_length) const {
    if (!parsed_)
        return std::make_unique<LiteralFilter>(
            compile_literal(text(), *open_file_handle(link, snap_length), options_.optimise), options_.engine);
    const filter::Source source{link};
    return std::make_unique<OwnFilter>(compile(source, OwnFilter::outcomes).program, parsed_, source, options_.engine);
}

std::unique_ptr<FileFilter> Expression::for_interface(const Link& link, uint32_t index) const {
    const filter::Source source{.link = link, .interface = index};
    return std::make_unique<OwnFilter>(compile(source, OwnFilter::outcomes).program, parsed_, source, options_.engine);
}

HookFilter Expression::for_hook(const Hook& hook, const HookFilter::Verdicts& verdicts) const {
    const filter::Source source{{hook.starts_at_link_header ? DLT_EN10MB : DLT_RAW}, &hook};
    const filter::Outcomes outcomes{verdicts.selected, verdicts.rejected, verdicts.too_deep};
    if (parsed_) return with_maps(compile(source, outcomes));
    const classic::Filter classic = compile_literal(text(), source.link.type, {.optimise = options_.optimise});
    return with_maps({filter::generate_literal(classic, source, outcomes), nullptr, filter::counts_tags(classic)});
}

HookFilter Expression::for_socket(const Link& link, uint32_t snap_length, Direction direction) const {
    return with_maps(
        compile({link, &socket_hook}, {.selected = snap_length, .counts_too_deep = true, .direction = direction}));
}

HookFilter Expression::compile(const filter::Source& source, const filter::Outcomes& outcomes) const {
    auto [program, warnings, sees_tags] = filter::generate_whole(*parsed_, source, outcomes);
    for (const std::string& warning : warnings) warn_once(warning);
    return {std::move(program), nullptr, sees_tags};
}

void Expression::warn_once(const std::string& warning) const {
    if (warnings_.insert(warning).second) options_.warn(warning);
}

}  // namespace weir
