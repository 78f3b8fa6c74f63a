#include "user/host/custody/step.hpp"

namespace weir::host {

bool Step::attempt(const std::optional<JourneyId>& journey, const std::function<void()>& part) {
    const std::array sizes{effects.letters.size(), effects.starts.size(), effects.stops.size(), effects.events.size()};
    store.run("SAVEPOINT part");
    bool is_done = false;
    try {
        part();
        is_done = true;
    } catch (const StoreFailure&) {
        throw;
    } catch (const std::exception& error) {
        store.run("ROLLBACK TO part");
        effects.letters.resize(sizes[0]);
        effects.starts.resize(sizes[1]);
        effects.stops.resize(sizes[2]);
        effects.events.resize(sizes[3]);
        log("stuck", journey, {{"cause", error.what()}});
    }
    store.run("RELEASE part");
    return is_done;
}

Effects take_step(Store& store, Time now, const std::function<void(Step&)>& body) {
    Database::Transaction transaction(store);
    Step step{store, now};
    body(step);
    transaction.commit();
    return std::move(step.effects);
}

}  // namespace weir::host
