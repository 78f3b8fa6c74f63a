// Filter expressions, and what they are compiled into.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "user/capture/interface.hpp"
#include "user/capture/record.hpp"
#include "user/capture/selector.hpp"
#include "vm/jit/engine.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

namespace filter {
struct Parsed;
struct Source;
struct Outcomes;
}  // namespace filter

struct ExpressionOptions {
    bool literal = false;  ///< Give it exactly libpcap's meaning.
    bool optimise = true;  ///< Run libpcap's optimiser on what libpcap compiles.
    EngineKind engine = fastest_engine();
    std::function<void(std::string_view)> warn = [](std::string_view) {};
    std::string folder;  ///< That the paths of lists count from, if not the current one.
};

/// An expression, compiled for one link of a capture file.
class FileFilter : public Selector {
public:
    bool selects(const Record& record) const;
    /// Why it selects the packet or does not, in lines that each end with a newline.
    virtual std::string explain(const Record& record) const = 0;
    /// How many packets so far had more tags or headers than it looks through. It selects none of them.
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
    /// It tests VLAN tags, bytes that they move or the length. At XDP it is then wrong if the device strips tags.
    bool sees_tags = false;
};

class Expression {
public:
    /// Throws an `Error` that shows the place, if it is malformed or a list that it names is.
    explicit Expression(std::string text, ExpressionOptions options = {});

    /// These throw an `Error` if the source hides something that the expression tests.
    std::unique_ptr<FileFilter> for_file(const Link& link, uint32_t snap_length) const;
    /// For Ethernet frames, or at a hook that has no link header, IP packets.
    HookFilter for_hook(const Hook& hook, const HookFilter::Verdicts& verdicts) const;

    // These two are for libpcap's live capture, and require the expression not to be literal.

    /// For its packet socket. The last map counts the packets that are too deep.
    HookFilter for_socket(const Link& link, uint32_t snap_length, Direction direction) const;
    /// For the packets that it delivers from the interface with that index, or with 0, from several.
    std::unique_ptr<FileFilter> for_interface(const Link& link, uint32_t index) const;

    const std::string& text() const;
    const ExpressionOptions& options() const { return options_; }

private:
    HookFilter compile(const filter::Source& source, const filter::Outcomes& outcomes) const;
    void warn_once(const std::string& warning) const;

    ExpressionOptions options_;
    std::string literal_text_;
    std::shared_ptr<const filter::Parsed> parsed_;  ///< Null if it is literal.
    mutable std::set<std::string> warnings_;
};

}  // namespace weir
