// Filter expressions, and what they are compiled into.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "user/capture/record.hpp"
#include "user/capture/selector.hpp"
#include "vm/jit/engine.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

struct ExpressionOptions {
    bool literal = false;  ///< Give it exactly libpcap's meaning.
    bool optimise = true;  ///< Run libpcap's optimiser on what libpcap compiles.
    EngineKind engine = fastest_engine();
    std::function<void(std::string_view)> warn = [](std::string_view) {};
};

/// An expression, compiled for one link of a capture file.
class FileFilter : public Selector {
public:
    /// Why it selects the packet or does not, in lines that each end with a newline.
    virtual std::string explain(const Record& record) const = 0;
    /// How many packets so far had more tags or headers than it looks through.
    virtual uint64_t too_deep() const = 0;
};

/// An expression as a program of a hook. It is verified.
struct HookFilter {
    /// What the program returns.
    struct Verdicts {
        uint32_t selected;
        uint32_t rejected;
        uint32_t too_deep;
    };

    Verified program;
    std::shared_ptr<MapStore> maps;  ///< What its maps must hold before it runs.
};

class Expression {
public:
    /// Throws an `Error` that shows the place, if it is malformed or a list that it names is.
    explicit Expression(std::string text, ExpressionOptions options = {});

    /// Both throw an `Error` if the source hides something that the expression tests.
    std::unique_ptr<FileFilter> for_file(const Link& link, uint32_t snap_length) const;
    HookFilter for_hook(const Hook& hook, const HookFilter::Verdicts& verdicts) const;

private:
    std::string text_;
    ExpressionOptions options_;
};

}  // namespace weir
