#include "engine/page_watch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "core/mappings.h"
#include "core/threads.h"

namespace fftlift {
namespace {

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

// A static array may start in the page that .bss shares with .data. That page is a private copy
// already, and goes away only with the rest of the array.
bool is_start_of_bss(const Mapping& mapping, AddressRange range) {
  Dl_info object{};
  return mapping.range.end < range.end && mapping.range.end - range.begin <= page_size().size() &&
         dladdr(range.data(), &object) != 0;
}

}  // namespace

void PageWatch::Release::operator()(Slot* slot) const {
  slot->end = 0;
  slot->used = false;
}

PageWatch::PageWatch(std::function<void()> on_change)
    : on_change_(std::move(on_change)),
      descriptor_(static_cast<int>(
          syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY))) {
  try {
    uffdio_api api{UFFD_API,
                   UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP,
                   0};
    if (descriptor_ >= 0 && ioctl(descriptor_, UFFDIO_API, &api) == 0)
      stop_ = eventfd(0, EFD_CLOEXEC);
    if (stop_ < 0) throw std::system_error(errno, std::generic_category(), "userfaultfd");
    inode_ = inode_of(descriptor_);
    reader_ = start_thread("fftlift-watch", [this] { read_events(); });
  } catch (...) {
    close(stop_);
    close(descriptor_);
    throw;
  }
}

PageWatch::~PageWatch() {
  lost_ = true;
  eventfd_write(stop_, 1);
  reader_.join();
  close(stop_);
}

PageWatch::Token PageWatch::watch(AddressRange range) {
  auto* slot = std::ranges::find_if(slots_, [](Slot& each) { return !each.used.exchange(true); });
  if (slot == slots_.end()) return nullptr;
  Token token(slot);
  // An event from before now is about other pages.
  settle();
  slot->changed = false;
  slot->begin = range.begin;
  slot->end = range.end;
  std::uintptr_t covered = range.begin;
  for (const Mapping& mapping : mappings_over(range)) {
    if (mapping.range.begin > covered || !mapping.private_and_writable) return nullptr;
    covered = mapping.range.end;
    if (!mapping.anonymous && is_start_of_bss(mapping, range)) continue;
    // The whole mapping: watching a part would split it, and mremap refuses to span two.
    uffdio_register whole{
        {mapping.range.begin, mapping.range.bytes().size()}, UFFDIO_REGISTER_MODE_WP, 0};
    if (!mapping.anonymous || !owns_descriptor() ||
        ioctl(descriptor_, UFFDIO_REGISTER, &whole) != 0) {
      return nullptr;
    }
  }
  return covered >= range.end ? std::move(token) : nullptr;
}

bool PageWatch::is_intact(const Token& token) const {
  // An unmap is reported only after it is done, by when another thread may have been given the
  // addresses. Until its event has been read, this otherwise idle request fails with EAGAIN.
  uffdio_writeprotect last_page{
      {pages_of({token->begin, token->end}).end - page_size().size(), page_size().size()},
      UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  int result = -1;
  wait_until([&] {
    if (lost_ || !owns_descriptor()) return true;
    result = ioctl(descriptor_, UFFDIO_WRITEPROTECT, &last_page);
    return result == 0 || errno != EAGAIN;
  });
  settle();
  return result == 0 && !token->changed;
}

void PageWatch::settle() const {
  wait_until([&] { return !reading_; });
}

// A program may close descriptors that it did not open, and the number may then be another file's.
bool PageWatch::owns_descriptor() const { return inode_of(descriptor_) == inode_; }

void PageWatch::read_events() {
  std::array<pollfd, 2> waited{{{descriptor_, POLLIN, 0}, {stop_, POLLIN, 0}}};
  while (poll(waited.data(), waited.size(), -1) < 0 || waited[1].revents == 0) {
    if (!owns_descriptor()) break;
    bool hit = false;
    reading_ = true;
    if (uffd_msg event{}; read(descriptor_, &event, sizeof event) == sizeof event) {
      const auto what = event.arg;
      const AddressRange gone =
          event.event == UFFD_EVENT_REMAP
              ? AddressRange{what.remap.from, what.remap.from + what.remap.len}
              : AddressRange{what.remove.start, what.remove.end};
      for (Slot& slot : slots_) {
        if (gone.overlaps({slot.begin, slot.end})) slot.changed = hit = true;
      }
    }
    if (hit) on_change_();
    reading_ = false;
  }
  // With nobody reading, an open descriptor would hold the next munmap for ever.
  lost_.exchange(true);
  if (owns_descriptor()) close(descriptor_);
}

}  // namespace fftlift
