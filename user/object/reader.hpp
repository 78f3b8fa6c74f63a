// Reading the parts of an object, none of which is trusted.
#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/bytes.hpp"
#include "vm/base/error.hpp"

namespace weir::object {

template <class... Arguments>
[[noreturn]] void damaged(std::string_view file, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
    throw Error(file, fmt::format(cause, std::forward<Arguments>(arguments)...),
                "the object is damaged, so copy or compile it again");
}

/// Many records can name one string, so longer ones are cut, which keeps the time linear.
constexpr size_t longest_string = 512;

/// Up to the first zero.
inline std::string_view text_of(Bytes bytes) {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), std::min(bytes.size(), longest_string));
    return text.substr(0, text.find('\0'));
}

/// For text that leaves this folder: safe to print, and valid UTF-8. A tab becomes one space, so columns still hold.
inline std::string displayed(std::string_view raw) {
    std::string text(raw);
    std::ranges::replace(text, '\t', ' ');
    return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) ? text : printable(text);
}

/// Moves through some bytes, and throws an `Error` instead of passing their end.
class Reader {
public:
    Reader(Bytes bytes, std::string_view file, std::string_view part) : rest_(bytes), file_(file), part_(part) {}

    bool empty() const { return rest_.empty(); }
    Bytes rest() const { return rest_; }

    Reader take(uint64_t size) {
        if (size > rest_.size()) damaged(file_, "{} is cut short", part_);
        const Bytes taken = rest_.first(size);
        rest_ = rest_.subspan(size);
        return {taken, file_, part_};
    }

    template <class Record>
    Record read() {
        return load<Record>(take(sizeof(Record)).rest_.data());
    }

    Reader slice(uint64_t offset, uint64_t size) const {
        Reader later = *this;
        later.take(offset);
        return later.take(size);
    }

    std::string_view string_at(uint64_t offset) const {
        if (offset >= rest_.size()) damaged(file_, "a name lies outside {}", part_);
        return text_of(rest_.subspan(offset));
    }

private:
    Bytes rest_;
    std::string_view file_;
    std::string_view part_;
};

}  // namespace weir::object
