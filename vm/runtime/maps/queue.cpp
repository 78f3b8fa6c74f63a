#include <linux/bpf.h>

#include <cerrno>

#include "vm/runtime/maps/makers.hpp"
#include "vm/runtime/maps/pages.hpp"

namespace weir {
namespace {

/// A queue or a stack. They differ only in the end that is next.
class Queue final : public Map {
public:
    explicit Queue(const MapSpec& spec) : Map(spec, next), values_(spec.max_entries * value_stride()) {}

    void for_each(const Visitor& visit) override {
        for (size_t turn = 0; turn < size_; ++turn) visit({}, {popped_at(turn), spec().value_size});
    }

    int update(const uint8_t*, const uint8_t* value, uint64_t flags) override {
        if (flags != BPF_ANY && flags != BPF_EXIST) return -EINVAL;
        if (size_ == spec().max_entries) {
            if (flags != BPF_EXIST) return -E2BIG;
            ++oldest_;
            --size_;
        }
        copy_value(at(size_++), value);
        return 0;
    }

    int remove(const uint8_t*) override {
        if (size_ == 0) return -ENOENT;
        if (!is_stack()) ++oldest_;
        if (--size_ == 0) oldest_ = 0;  // So that a queue that keeps up touches little memory.
        return 0;
    }

private:
    static uint8_t* next(Map& map, const uint8_t*) {
        const auto& self = static_cast<Queue&>(map);
        return self.size_ == 0 ? nullptr : self.popped_at(0);
    }

    bool is_stack() const { return spec().type == BPF_MAP_TYPE_STACK; }
    uint8_t* popped_at(size_t turn) const { return at(is_stack() ? size_ - 1 - turn : turn); }
    uint8_t* at(size_t place) const { return values_.data() + (oldest_ + place) % spec().max_entries * value_stride(); }

    Pages values_;
    size_t oldest_ = 0;
    size_t size_ = 0;
};

}  // namespace

std::unique_ptr<Map> make_queue(const MapSpec& spec) { return std::make_unique<Queue>(spec); }

}  // namespace weir
