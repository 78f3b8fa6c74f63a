#pragma once

#include "user/run/report.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

/// A file in the form that `as_json` writes, of which any part may be left out.
class SavedReport {
public:
    /// Throws an `Error` that names the place, if it is not JSON or does not fit the object's maps.
    SavedReport(const std::string& path, const Object& object);
    ~SavedReport();

    /// Adds to the specs' members the programs that it puts in program arrays, where they fit.
    void declare_programs(Maps& maps) const;
    /// Adds its maps' entries to `maps`, or throws an `Error` that says which one does not fit.
    void preload(MapStore& maps) const;
    /// A line for each way in which `report` differs from the parts that the file has. It may mention no map that
    /// is withheld.
    std::vector<std::string> differences(const Report& report) const;

    /// Whether it says what that map holds, or what events it carries.
    bool mentions(const std::string& map) const;
    const std::string& name() const { return name_; }
    bool is_empty() const;

private:
    void read_maps(const Types* types);
    std::string place_of(const MapSpec& map, size_t entry) const;

    std::string name_;
    std::shared_ptr<const Maps> specs_;
    std::unique_ptr<nlohmann::ordered_json> json_;
    std::vector<MapContents> maps_;
};

}  // namespace weir
