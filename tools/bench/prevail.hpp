// PREVAIL's command, as a peer.
#pragma once

#include <map>

#include "tools/bench/workshop.hpp"
#include "user/object/object.hpp"

namespace weir::bench {

class Prevail {
public:
    static constexpr unsigned time_limit_seconds = 20;

    enum class Verdict : uint8_t { accepted, refused, out_of_time };
    struct Result {
        Verdict verdict;
        double microseconds;  ///< Of CPU, for the analysis alone. It is measured only for what is accepted.
    };

    Prevail(std::filesystem::path command, const Workshop& workshop);

    /// It is slow, so results are kept between runs, until the command or the file changes.
    Result judge(const std::filesystem::path& file, const Object& object, const Object::Entry& entry);

private:
    Result measure(Words words) const;

    std::filesystem::path command_;
    const Workshop& workshop_;
    std::filesystem::path kept_;
    std::map<std::string, Result> results_;
};

}  // namespace weir::bench
