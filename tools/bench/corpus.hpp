// The programs that are timed.
#pragma once

#include <filesystem>
#include <functional>

#include "tools/bench/report.hpp"
#include "user/object/program_file.hpp"

namespace weir::bench {

Object object_in(const std::filesystem::path& file, const ObjectOptions& options = {});
/// Throws an `Error` if it is refused.
Verified verified(const Object::Entry& entry);

struct Judged {
    std::filesystem::path file;
    std::shared_ptr<const Object> object;
    const Object::Entry* entry;
    Judgement judgement;
    double microseconds;

    const Verified* verified() const { return std::get_if<Verified>(&judgement); }
    size_t instructions() const { return entry->program.slots.size(); }
    std::string name() const;
};
using Corpus = std::vector<Judged>;

double verify_microseconds(const Object::Entry& entry);
/// The programs that are at weir's hooks.
Corpus judge_all(const std::vector<std::filesystem::path>& files);
/// Without the samples that are unsafe or damaged on purpose.
std::vector<std::filesystem::path> real_samples(const std::filesystem::path& folder);
/// Those of Debian's package.
std::vector<std::filesystem::path> xdp_tools_objects();
Corpus joined(Corpus first, const Corpus& second);

/// Times a proof on ever longer programs, in which every few instructions triple the number of paths.
void measure_growth(std::string_view doing, const std::function<double(const Object::Entry&)>& microseconds_to_prove,
                    Summary& summary);

}  // namespace weir::bench
