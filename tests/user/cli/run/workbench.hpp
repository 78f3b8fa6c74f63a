#pragma once

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"

namespace weir::test {

/// Three UDP packets of 45 bytes from 10.0.0.1 to port 53, two of 46 from 10.0.0.2 to port 80, and one of 47 that is
/// not IP.
Frames six_frames();

/// As `pcap_of`, but no longer on the wire than they are.
std::string whole_pcap_of(const Frames& frames, const Layout& layout = {});

/// A folder with `six_frames` as in.pcap.
class Workbench : public Scratch {
public:
    Workbench() { write("in.pcap", whole_pcap_of(six_frames())); }

    /// First puts there the object of each program in programs/ that the script names, such as gate.o.
    Finished run(std::string_view script) const;
    /// The standard output of a script that must succeed.
    std::string output_of(std::string_view script, Place place = Place::current()) const;
};

}  // namespace weir::test
