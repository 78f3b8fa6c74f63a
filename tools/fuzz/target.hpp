// What a file in targets/ needs. It defines one `Target`, and the build and the driver find it by themselves.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/numbers.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::fuzz {

/// libFuzzer's own mutations.
void mutate_bytes(Octets& input, Random& random);
/// Leaves out halves, then quarters, and so on down to single bytes.
std::optional<Octets> cut_bytes(Bytes input, size_t attempt);

/// What a target's inputs are like.
struct Form {
    /// A sound input. There are no other seeds, so a target works without coverage to guide it.
    Octets (*generate)(Random&);
    size_t max_size = 4096;
    void (*mutate)(Octets&, Random&) = mutate_bytes;
    /// One of the smaller inputs to try in place of a finding, or nothing once `attempt` is past the last.
    std::optional<Octets> (*simplify)(Bytes input, size_t attempt) = cut_bytes;
    /// If these are set, findings are printed and saved as text, and regression inputs are kept so.
    std::string (*to_text)(Bytes) = nullptr;
    Octets (*from_text)(std::string_view) = nullptr;
};

/// Define one at namespace scope.
struct Target {
    /// Returns whether weir accepted the input. Any exception is a finding.
    using Run = bool (*)(Bytes input);

    Target(const char* target_name, Run target_run, const Form& input_form) noexcept;

    const char* name;
    Run run;
    Form form;
};

std::vector<const Target*>& all_targets();

/// Whether `parse` returned. It may throw an `Error` instead, whose message must be fit for a terminal.
bool accepts(const std::function<void()>& parse);

/// That text holds no control character but newlines and tabs.
void require_printable(std::string_view text);

/// For a parser that takes a path.
class MemoryFile {
public:
    explicit MemoryFile(Bytes content = {});
    std::string path() const;

private:
    Descriptor descriptor_;
};

Octets contents_of(const std::string& path);

/// The objects that the build made from filters/.
const std::vector<Octets>& sample_objects();

}  // namespace weir::fuzz
