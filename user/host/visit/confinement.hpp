// What a process gives up before it looks at a stranger's bytes. Each function throws an `Error` if it cannot.
#pragma once

#include <linux/filter.h>

#include <vector>

#include "user/capture/descriptor.hpp"

namespace weir::host::visiting {

/// Closes all but `kept`, which it returns under a new number, and puts /dev/null in place of the standard streams.
Descriptor keep_only(Descriptor kept);

/// For good, and for its children too: the environment, root, capabilities, being traced or dumped, and most resources.
void give_up_privileges();

/// Lets a process compute, and use the descriptors that it is given. Any other system call fails with EPERM.
class SystemCallFilter {
public:
    SystemCallFilter();
    void impose() const;

private:
    std::vector<sock_filter> code_;
};

}  // namespace weir::host::visiting
