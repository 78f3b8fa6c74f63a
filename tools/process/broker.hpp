// A NATS server with JetStream, on loopback.
#pragma once

#include <optional>

#include "tools/process/child.hpp"

namespace weir::process {

class Broker {
public:
    /// It keeps its files in `folder`. `settings` are added to its configuration. Port 0 is any that is free.
    explicit Broker(std::filesystem::path folder, std::string settings = {}, unsigned port = 0);

    /// On the port that it had before, if it has run.
    void start();
    void kill() { server_.reset(); }
    bool is_running() const { return server_.has_value(); }

    std::string address(std::string_view start = "nats://127.0.0.1") const;

private:
    std::filesystem::path folder_;
    std::string settings_;
    unsigned port_;
    std::optional<Child> server_;
};

}  // namespace weir::process
