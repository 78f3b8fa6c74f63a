// Reading the TOML files that operators write. Whatever is amiss is an `Error` with the line and the likely fix.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

class Input;

/// One value of a file, or the whole of it. It keeps the file's contents alive.
class Setting {
public:
    using Words = std::vector<std::string_view>;
    static constexpr size_t max_file_size = 256 << 10;

    static Setting read(Input& input);
    static Setting parse(std::string_view text, std::string_view file);

    /// What its table calls it. The items of a list have the list's key.
    const std::string& key() const { return key_; }

    // Of a table.
    void allow_only(const Words& keys) const;
    std::optional<Setting> find(std::string_view key) const;
    Setting require(std::string_view key) const;
    /// In the file's order.
    std::vector<Setting> members() const;

    std::vector<Setting> items() const;
    std::string text() const;
    bool flag() const;
    /// A whole number from 0 up.
    uint64_t count() const;
    /// Bytes: a count, or text such as "32MiB" or "1.5 GB".
    uint64_t size() const;
    /// Which of `words` its text is. `what` is their kind, such as "a hook".
    size_t choice(const Words& words, std::string_view what) const;
    /// Any value, as JSON.
    std::string json() const;

    bool is_table() const;
    bool is_text() const;

    /// As an error starts, such as "agent.toml:12".
    std::string place() const;
    uint32_t line() const;
    [[noreturn]] void fail(std::string_view cause, std::string_view remedy = {}) const;

private:
    /// toml++ is slow to compile, so no header names its types.
    struct Node;

    Setting(std::shared_ptr<const Node> node, std::string key) : node_(std::move(node)), key_(std::move(key)) {}
    [[noreturn]] void fail_expecting(std::string_view what, std::string_view example) const;

    std::shared_ptr<const Node> node_;
    std::string key_;
};

/// "did you mean ...?" if one of `words` is near `typed`, and otherwise the choices.
std::string suggestion(std::string_view typed, const Setting::Words& words);

// For writing such files.
std::string toml_string(std::string_view text);
std::string toml_key(std::string_view key);
std::string toml_size(uint64_t bytes);

}  // namespace weir
