// The public conformance vectors. Each field but the name is in hexadecimal.
#pragma once

#include <fstream>
#include <sstream>

#include "tests/shared/folder.hpp"
#include "tests/support/test.hpp"

namespace weir::test {

struct Vector {
    std::string name;
    std::string program;
    std::string memory;
    std::string r0;
};

inline std::vector<Vector> read_vectors(std::string_view file, size_t count) {
    std::ifstream table(shared_folder() / "conformance" / file);
    std::vector<Vector> vectors;
    std::string line;
    for (std::getline(table, line); std::getline(table, line);) {
        Vector& vector = vectors.emplace_back();
        std::istringstream(line) >> vector.name >> vector.program >> vector.memory >> vector.r0;
        if (vector.memory == "-") vector.memory.clear();
    }
    expect_equal(vectors.size(), count, "the number of vectors");
    return vectors;
}

inline std::vector<Vector> valid_vectors() { return read_vectors("run.tsv", 313); }

}  // namespace weir::test
