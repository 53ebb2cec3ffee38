// The profile that `fftlift tune` saves.
#pragma once

#include <filesystem>

#include "core/profile.h"

namespace fftlift {

// One file for each host, as cluster nodes share a home folder.
std::filesystem::path profile_path();

// The saved profile. If there is one that cannot be used, says so in one line.
Profile load_profile();
// Throws std::system_error.
void save_profile(const Profile& profile);

}  // namespace fftlift
