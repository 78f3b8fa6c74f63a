// A Unix socket on which a running command takes one request at a time, from its own user.
#pragma once

#include <functional>
#include <string>

#include "user/capture/stop.hpp"

namespace weir {

class ControlSocket {
public:
    /// An `Error` that it throws is thrown to whoever asked.
    using Answer = std::function<std::string(std::string_view request)>;

    /// It takes the place of a socket that a killed command left, but of nothing else.
    explicit ControlSocket(std::string path);
    ControlSocket(const ControlSocket&) = delete;
    ControlSocket& operator=(const ControlSocket&) = delete;
    ~ControlSocket();

    /// Readable when someone is waiting.
    int descriptor() const { return socket_.get(); }
    /// Returns at once if nobody is, and within seconds if they stall.
    void serve(const Answer& answer) const;

    static std::string ask(const std::string& path, std::string_view request);

private:
    std::string path_;
    Descriptor socket_;
};

}  // namespace weir
