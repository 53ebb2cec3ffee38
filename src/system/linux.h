// Linux's numbers that the headers of RHEL 8 lack. They are the same on x86-64 and AArch64.
#pragma once

namespace fftlift::kernel {

inline constexpr long close_range_call = 436;
inline constexpr long process_madvise_call = 440;

inline constexpr unsigned close_range_unshare = 2;  // CLOSE_RANGE_UNSHARE
inline constexpr int user_mode_only = 1;            // UFFD_USER_MODE_ONLY
inline constexpr int dont_unmap = 4;                // MREMAP_DONTUNMAP
inline constexpr int populate_write = 23;           // MADV_POPULATE_WRITE
inline constexpr int install_guard = 102;           // MADV_GUARD_INSTALL

}  // namespace fftlift::kernel
