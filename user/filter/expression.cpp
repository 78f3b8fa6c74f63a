#include "user/filter/expression.hpp"

#include "user/filter/literal.hpp"

namespace weir {
namespace {

class LiteralFilter : public FileFilter {
public:
    LiteralFilter(const classic::Filter& filter, EngineKind kind) : engine_(verify_filter(filter), kind) {}

    void run(const Batch& batch, uint32_t* verdicts) const override { engine_.run(batch, verdicts); }
    std::string explain(const Record& record) const override {
        const Packet packet{record.bytes.data(), static_cast<uint32_t>(record.bytes.size()), record.length};
        return engine_.run(packet) != 0 ? "libpcap's code selects it\n" : "libpcap's code rejects it\n";
    }
    uint64_t too_deep() const override { return 0; }

private:
    Engine engine_;
};

}  // namespace

Expression::Expression(std::string text, ExpressionOptions options)
    : text_(std::move(text)), options_(std::move(options)) {}

std::unique_ptr<FileFilter> Expression::for_file(const Link& link, uint32_t snap_length) const {
    return std::make_unique<LiteralFilter>(compile_literal(text_, link.type, {snap_length, options_.optimise}),
                                           options_.engine);
}

}  // namespace weir
