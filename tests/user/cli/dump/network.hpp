// A private network for tests of live capture, so that they never see or send on the machine's own interfaces.
#pragma once

#include <future>

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::test {

/// While it lives, this thread and all that it starts are in a new network namespace. That has `lo`, and the veth
/// pair `near` and `far`, which carry nothing unless the test sends it.
class Network {
public:
    Network();
    ~Network();

    /// Each frame has reached every capture's socket when this returns.
    void send(const char* interface, const Frames& frames) const;

private:
    Descriptor home_;
    Descriptor socket_;
};

/// A command that captures in the background, in a folder of its own.
class Capture {
public:
    /// Returns once the command says that it is `ready`, or has ended.
    Capture(const Network& inside, std::string_view command, std::string_view ready = "listening on");
    ~Capture();

    void signal(int number) const;
    Finished wait();
    Finished stop(int signal_number);
    /// These also return if the command ends.
    void wait_until(const std::function<bool()>& holds) const;
    void wait_for_size(std::string_view name, size_t size) const;
    const Scratch& folder() const { return folder_; }

private:
    Scratch folder_;
    std::future<Finished> finished_;
};

}  // namespace weir::test
