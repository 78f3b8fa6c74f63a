// The programs on which proofs are timed.
#pragma once

#include <filesystem>

#include "user/object/program_file.hpp"

namespace weir::bench {

constexpr const char* xdp_tools_folder = "/usr/lib/x86_64-linux-gnu/bpf";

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
Corpus joined(Corpus first, const Corpus& second);

/// A chain of length checks, packet reads, branches and spills, in which every link triples the number of paths.
Program chain_of(Pc instructions);

}  // namespace weir::bench
