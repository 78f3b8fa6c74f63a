// A request is one message, and so is its answer, whose first byte says whether it is an error.

#include "user/domain/control.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr char answered = '+', failed = '-';

Descriptor control_socket(int flags = 0) {
    Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
    if (!made) throw system_error("making a socket");
    return made;
}

/// Whether `call`, which is `bind` or `connect`, worked.
bool at_path(decltype(&connect) call, const Descriptor& socket, const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.empty() || path.size() >= sizeof address.sun_path)
        throw Error(path, "a socket's path must have from 1 to 107 bytes");
    path.copy(address.sun_path, path.size());
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

void limit_waits(const Descriptor& socket, time_t seconds) {
    const timeval limit{seconds, 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit);
}

/// Empty if none came.
std::string receive_message(const Descriptor& socket) {
    std::string message(std::max<ssize_t>(recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC), 0), '\0');
    if (!message.empty()) recv(socket.get(), message.data(), message.size(), 0);
    return message;
}

bool is_abandoned(const std::string& path) {
    std::error_code unreadable;
    return std::filesystem::is_socket(std::filesystem::symlink_status(path, unreadable)) &&
           !at_path(connect, control_socket(SOCK_NONBLOCK), path) && errno == ECONNREFUSED;
}

}  // namespace

ControlSocket::ControlSocket(std::string path) : path_(std::move(path)), socket_(control_socket(SOCK_NONBLOCK)) {
    if (is_abandoned(path_)) unlink(path_.c_str());
    // Linux gives the file the socket's mode, so there is no moment at which others could connect.
    if (fchmod(socket_.get(), S_IRUSR | S_IWUSR) != 0 || !at_path(bind, socket_, path_) ||
        listen(socket_.get(), SOMAXCONN) != 0)
        throw system_error(path_, errno, "choose another path for the socket");
}

ControlSocket::~ControlSocket() { unlink(path_.c_str()); }

void ControlSocket::serve(const Answer& answer) const {
    const Descriptor caller(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!caller) return;
    limit_waits(caller, 1);
    const std::string request = receive_message(caller);
    if (request.empty()) return;
    std::string reply;
    try {
        reply = answered + answer(request);
    } catch (const Error& error) {
        reply = failed + std::string(error.what());
    }
    send(caller.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

std::string ControlSocket::ask(const std::string& path, std::string_view request) {
    const Descriptor socket = control_socket();
    limit_waits(socket, 60);
    if (!at_path(connect, socket, path) || send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0)
        throw system_error(path, errno, "give the socket of a command that is running");
    const std::string reply = receive_message(socket);
    if (!reply.starts_with(answered)) throw Error(path, reply.empty() ? "there was no answer" : reply.substr(1));
    return reply.substr(1);
}

}  // namespace weir
