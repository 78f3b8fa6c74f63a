// What the handles of programs, instances and maps stand for.
#pragma once

#include <deque>
#include <utility>

#include "user/api/boundary.hpp"
#include "user/object/types.hpp"
#include "user/policy/clearance.hpp"
#include "vm/jit/instance.hpp"

namespace weir::api {

/// Nothing changes it, so threads and instances can share it.
struct Loaded {
    Clearance clearance;
    std::shared_ptr<const Types> types;  ///< Null if the object has none.
    std::string hook_name;
};

/// What an instance is doing, which limits what a callback may ask of it.
enum class Activity : uint8_t { idle, visiting, running };

}  // namespace weir::api

struct weir_program {
    std::shared_ptr<const weir::api::Loaded> loaded;
};

struct weir_map {
    weir_instance& owner;
    weir::Map& contents;
    std::string type_name;
    bool is_withheld;
};

struct weir_instance {
    weir_instance(const weir_program& program, const weir_instance_options& options);

    // These throw unless the caller may now do that to the maps.
    void allow_reading() const;
    void allow_changing() const;

    const std::shared_ptr<const weir::api::Loaded> loaded;
    const weir::Audience audience;
    const std::shared_ptr<weir::MapStore> store;
    weir::Instance machine;
    std::deque<weir_map> maps;  ///< Those that the caller may have.
    weir::api::Activity activity = weir::api::Activity::idle;
};

namespace weir::api {

/// Marks an instance as busy, for as long as it lasts.
class Busy {
public:
    Busy(weir_instance& instance, Activity activity)
        : instance_(instance), before_(std::exchange(instance.activity, activity)) {}
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { instance_.activity = before_; }

private:
    weir_instance& instance_;
    Activity before_;
};

}  // namespace weir::api
